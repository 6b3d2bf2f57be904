"""The words and signs that people write in and around numbers and dates."""

# ruff: noqa: RUF001  (Other alphabets are meant.)


def _meanings(spellings: dict) -> dict:
    return {word: key for key, words in spellings.items() for word in words.split()}


MISSING_WORDS = {
    "",
    "?",
    "na",
    "n/a",
    "n.a",
    "#n/a",
    "#na",
    "<na>",
    "nan",
    "nat",
    "null",
}
MISSING_WORDS |= {"none", "nil", "missing", "unknown", "notavailable", "notapplicable"}
MISSING_WORDS |= {"n/d", "n.d", "k.a", "s/d", "\\n", "(blank)", "tbd", "tba"}
MISSING_WORDS |= {"#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!"}

ENGLISH_YES_NO_WORDS = _meanings({1.0: "true yes y", 0.0: "false no n"})
YES_NO_WORDS = ENGLISH_YES_NO_WORDS | _meanings(
    {
        1.0: "t on ja oui si sí sì sim tak kyllä ya ada evet var ano да wahr vrai "
        "verdadero 是 有",
        0.0: "f off nein nee nej nei non não nao nie ei tidak tidakada hayır yok ne "
        "нет falsch faux falso 否 无 無",
    }
)

CURRENCIES = _meanings(
    {
        "$": "$ dollar dollars peso pesos",
        "usd": "usd us$ u$s u$d",
        "sgd": "sgd s$",
        "aud": "aud a$ au$",
        "cad": "cad c$ ca$",
        "nzd": "nzd nz$",
        "hkd": "hkd hk$",
        "twd": "twd nt$",
        "mxn": "mxn mx$",
        "ars": "ars ar$",
        "€": "€ eur euro euros",
        "£": "£ gbp pound pounds",
        "¥": "¥ 元",
        "jpy": "jpy yen 円",
        "cny": "cny rmb yuan",
        "₹": "₹ rs rupees",
        "₩": "₩ krw won 원",
        "₽": "₽ rub руб",
        "₺": "₺ try tl",
        "₫": "₫ vnd đ",
        "₪": "₪ ils nis",
        "₱": "₱ php",
        "฿": "฿ thb baht",
        "₦": "₦ ngn",
        "₴": "₴ uah грн",
        "r$": "r$ brl",
        "rp": "rp idr",
        "rm": "rm myr",
        "zł": "zł zl pln",
        "kr": "kr",
        "kč": "kč czk",
        "chf": "chf fr sfr",
        "lei": "lei ron",
        "huf": "huf",
        "zar": "zar",
        "aed": "aed",
        "sar": "sar",
        "egp": "egp",
        "kes": "kes ksh",
        "bdt": "bdt tk ৳",
    }
)

# The sign that several currencies share, by each one's code.
SHARED_SIGNS = _meanings(
    {
        "$": "usd sgd aud cad nzd hkd twd mxn ars cop clp uyu",
        "¥": "jpy cny",
        "₹": "inr pkr lkr npr",
        "kr": "sek nok dkk isk",
    }
)
CURRENCIES |= {code: code for code in SHARED_SIGNS}

MULTIPLIERS = _meanings(
    {
        1e3: "k thousand tsd tausend duizend tusen tys mil ribu rb тыс",
        1e4: "万 萬 만",
        1e5: "l lac lacs lakh lakhs",
        1e6: "m mn mio mln mill million millions millionen millones juta jt triệu млн "
        "milhão milhões miljoen miljoner milione milioni",
        1e7: "cr crore crores",
        1e8: "億 亿 억",
        1e9: "b bn billion mrd miliar milyar tỷ",
    }
)

# What each unit measures, and its size in that dimension's first unit.
UNITS = _meanings(
    {
        (
            "area",
            1.0,
        ): "m2 sqm sqmt sqmts sqmtr sqmtrs mq qm kvm mts2 м2 квм 平米 平方米 "
        "sqmeter sqmeters sqmetre sqmetres squaremeter squaremeters squaremetre "
        "squaremetres",
        ("area", 0.09290304): "ft2 sf sqft sft sqfoot sqfeet squarefeet squarefoot",
        ("area", 0.83612736): "yd2 sqyd sqyds sqyrd sqyrds sqyard sqyards squareyard "
        "squareyards",
        ("area", 4046.8564224): "ac acre acres",
        ("area", 1e4): "ha hectare hectares",
        ("length", 1.0): "m meter meters metre metres",
        ("length", 1e3): "km",
        ("length", 0.3048): "ft feet",
        ("length", 1609.344): "mi mile miles",
        ("time", 1.0): "year years yr yrs año años jahr jahre an ans",
        ("time", 1 / 12): "month months mo mos mth mths mes meses monat monate mois",
        ("time", 7 / 365.25): "week weeks",
        ("time", 1 / 365.25): "day days",
        ("share", 1.0): "%",
    }
)

# Words after a number that make it an address or a rank, not a count.
NOT_UNITS = {"st", "nd", "rd", "th", "street", "road", "ave", "avenue", "broadway"}
NOT_UNITS |= {"lane", "drive", "way", "place", "court", "main", "bis"}

MONTHS = _meanings(
    {
        1: "jan january januar januari janv janvier ene enero janeiro gen gennaio",
        2: "feb february februar februari févr février febrero fev fevereiro febbraio",
        3: "mar march mär mrz märz mars marzo março maart mrt maret",
        4: "apr april avr avril abr abril aprile",
        5: "may mai mayo maio mag maggio mei maj",
        6: "jun june juni juin junio junho giu giugno",
        7: "jul july juli juil juillet julio julho lug luglio",
        8: "aug august augusti augustus août ago agosto agustus",
        9: "sep sept september septembre septiembre set setembro settembre",
        10: "oct october okt oktober octobre octubre out outubro ott ottobre",
        11: "nov november novembre noviembre novembro",
        12: "dec december dez dezember déc décembre dic diciembre dezembro dicembre "
        "desember",
    }
)
MONTHS |= {
    name: month
    for year in (
        "января февраля марта апреля мая июня июля августа сентября октября ноября "
        "декабря",
        "январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь "
        "декабрь",
        "янв фев мар апр май июн июл авг сен окт ноя дек",
        "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września "
        "października listopada grudnia",
        "sty lut mar kwi maj cze lip sie wrz paź lis gru",
        "ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık",
        "jan febr márc ápr máj jún júl aug szept okt nov dec",
    )
    for month, name in enumerate(year.split(), 1)
}
