"""What a column's name says about it."""

import functools
import itertools
import re
from typing import Any

from skhouse._tables._amounts import is_area_or_length
from skhouse._tables._cells import column_position
from skhouse._tables._spellings import CURRENCIES

_CODE = {"zip", "zipcode", "zip5", "postcode", "postal", "postalcode", "plz", "pincode"}
_CODE |= {"postleitzahl", "postinumero", "postnummer", "pocztowy", "cep", "kodepos"}
_MONEY = {"price", "prices", "cost", "value", "amount", "rent", "tax", "fee"}
_MONEY |= {"saleprice", "precio", "prix", "preis", "kaufpreis", "prezzo", "preço"}
_MONEY |= {"preco", "prijs", "pris", "cena", "hinta", "harga", "fiyat", "цена"}
_LABEL = {"block", "blk", "unit", "apartment", "apt", "flat", "lot", "door", "class"}
_LABEL |= {"number", "no", "code", "id", "address", "street"}
_YEAR = {"year", "yr", "built", "yearbuilt", "construction", "baujahr", "bouwjaar"}
_YEAR |= {"año", "ano", "anno", "année", "annee", "rok", "rakennusvuosi", "tahun"}
_DATE = {"date", "saledate", "solddate", "fecha", "datum", "tanggal"}
_DATE |= {"dt", "dato", "dátum", "tarih", "tarihi", "дата"}
_DATE_ENDINGS = ("datum", "日期", "年月", "年月日", "년월", "일자")
_MEASURE = {
    "mean",
    "median",
    "avg",
    "average",
    "income",
    "price",
    "population",
    "count",
}
_SALE = {"sale", "sales", "sold", "saledate", "solddate", "datesold", "dateofsale"}
_SALE |= {"transaction", "transfer", "closing", "close", "closed", "settlement", "deed"}
_OTHER_EVENT = {"previous", "prev", "prior", "next", "birth", "commence", "expiry"}
_OTHER_EVENT |= {"built", "build", "construction", "constructed", "baujahr", "baudatum"}
_OTHER_EVENT |= {"renovated", "renovation", "remodel", "remodeled", "remodelled"}
_EARLIER = {"first", "original", "orig", "initial"}
_ON_OFFER = {"for", "since", "list", "listed", "listing"}
_LATITUDE = {"lat", "latitude", "lattitude", "latitud", "latitudine", "breitengrad"}
_LATITUDE |= {"breedtegraad", "leveysaste", "breddegrad", "enlem", "lintang", "широта"}
_LATITUDE |= {"纬度", "緯度", "위도"}
_LONGITUDE = {
    "lon",
    "long",
    "lng",
    "longitude",
    "longtitude",
    "longitud",
    "longitudine",
}
_LONGITUDE |= {"längengrad", "laengengrad", "lengtegraad", "pituusaste", "lengdegrad"}
_LONGITUDE |= {"boylam", "bujur", "долгота", "经度", "経度", "經度", "경도"}
# These may stand beside x and y: in "pixel_x" or "size_x", those are no coordinates.
_ON_MAP = (
    "coord|coords|coordinate|coordinates|koord|koordinate|coordenada|point|geo|utm"
)
_ON_MAP += "|map|pos|position|loc|location|centroid|lambert|gps|wgs84|m|km|ft"
_NORTH = re.compile(rf"(?:{_ON_MAP})*(?:y|northings?|hochwert)(?:{_ON_MAP})*")
_EAST = re.compile(rf"(?:{_ON_MAP})*(?:x|eastings?|rechtswert)(?:{_ON_MAP})*")
_SIZE = re.compile(
    r"size|area|área|sq ?(?:ft|m)|square|surf|superf|fl[äa]e?che|oppervlak|powierzchnia"
    r"|living|habitable|pinta|luas|площадь|面[积積]|면적|\b(?:m2|sf|ft2|gla|tla|mq|qm|acres?|met\w*s)\b"
)
_OUTDOORS = re.compile(r"\b(?:p?lot|land|site|garden|garage|yard|terrain|grund)")
_WORTH = re.compile(
    r"price|valu|assess|apprais|estimat|excise|duty|commission|mortgage|loan|preis"
    r"|单价|単価|\b(?:per|pro|por|psf|psm|pp(?:a|sf|sm|sqft|sqm|m2?))\b"
)
_ASKING = {"ask", "asking", "list", "listed", "listing", "listprice", "askingprice"}
_ASKING |= {
    "offer",
    "advertised",
    "guide",
    "angebotspreis",
    "vraagprijs",
    "utgångspris",
}
# Beside a unit of area, these make a price per area. "ft" and "rm" are feet and rooms.
_RATE = (set(CURRENCIES) | {"rate"}) - {"ft", "rm"}
_CURRENCY_SIGN = re.compile("[$€£¥₹₩₽₺元円]")
_ID = {"id", "pid", "uid", "guid", "uuid", "fid", "objectid", "rowid"}
_ROW_NUMBER = re.compile(
    r"|(?:s|sl|sr|serial|lfd|record|row)? ?(?:no|nr|num|number)|sn|index|idx|order|row"
    r"|record|serial|unnamed \d+|level 0"
)


def name_words(name: str) -> set[str]:
    """Split ``SaleDate``, ``sale_date`` and ``SALE DATE`` alike."""
    return set(_spaced(name).split())


@functools.lru_cache(maxsize=4096)
def _spaced(name: str) -> str:
    """Return a name's words in lower case, one space apart."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("²", "2")
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def names_an_identifier(name: str) -> bool:
    return names_an_id(name) or bool(_ROW_NUMBER.fullmatch(_spaced(name)))


def names_an_id(name: str) -> bool:
    return bool(_ID & name_words(name))


def names_a_size(name: str) -> bool:
    return bool(_SIZE.search(_spaced(name))) and not names_a_worth(name)


def names_a_worth(name: str) -> bool:
    """Return whether a column is named as a sum or a rate of money."""
    words, spaced = name_words(name), _spaced(name)
    return bool(
        words & (_MONEY | _ASKING)
        or _WORTH.search(spaced)
        or _CURRENCY_SIGN.search(name)
        or (words & _RATE and _SIZE.search(spaced))
    )


def names_a_floor_area(name: str) -> bool:
    return names_a_size(name) and not _OUTDOORS.search(_spaced(name))


def names_a_current_price(name: str) -> bool:
    """Return whether a column is plainly an asking price, in total or per area."""
    rest = " ".join(name_words(name) - _ASKING)
    return names_an_asking_price(name) and names_a_worth(rest)


def names_an_asking_price(name: str) -> bool:
    words = name_words(name)
    return bool(words & _ASKING) and not words & {"ratio", "to", "pct", "percent"}


def unit_in_name(name: str) -> str:
    """Return the unit of area or length that a name such as ``SqFtLot`` states."""
    words = _spaced(name).split()
    candidates = [*map("".join, itertools.pairwise(words)), *words]
    return next((word for word in candidates if is_area_or_length(word)), "")


def names_longitude_first(name: str) -> bool:
    """Return whether a column of pairs is named as in ``lon_lat``."""
    return bool(re.search(r"(?:lon|lng).*lat|\bx ?y\b", _spaced(name)))


def names_a_code(name: str) -> bool:
    words = name_words(name)
    return bool(words & _CODE) and not words & _MEASURE


def names_money(name: str) -> bool:
    return bool(name_words(name) & _MONEY) and not names_a_label(name)


def names_a_label(name: str) -> bool:
    words = name_words(name)
    return bool(words & _LABEL) and not words & _MEASURE


def names_a_year(name: str) -> bool:
    if re.search("renov|remod|reform", name, re.I):  # There, 0 says "never".
        return False
    return bool(name_words(name) & _YEAR) and not names_money(name)


def names_a_date(name: str) -> bool:
    is_date = any(
        word in _DATE or word.endswith(_DATE_ENDINGS) for word in name_words(name)
    )
    return is_date and not names_money(name)


def names_a_sale(name: str) -> bool:
    """Return whether a column of dates with this name would be those of sales."""
    words = name_words(name)
    is_other = words & _ON_OFFER or names_money(name) or names_a_label(name)
    return bool(words & _SALE) and not is_other


def names_a_coordinate(name: str) -> bool:
    return bool(name_words(name) & (_LATITUDE | _LONGITUDE))


def choose_sale_date(date: str | int | None, kinds: dict[str, str]) -> str | None:
    """Return the name of the column that an estimator's `date` parameter means."""
    if date != "auto":
        names = list(kinds)
        return None if date is None else names[column_position(date, names, "date")]
    dates = [n for n, kind in kinds.items() if kind == "date" and not _is_other(n)]
    if len(dates) < 2:
        return dates[0] if dates else None
    of_sale = [name for name in dates if names_a_sale(name)]
    chosen = (
        [name for name in of_sale if "last" not in name_words(name)]
        or [name for name in dates if name_words(name) == {"date"}]
        or of_sale
    )
    if len(chosen) != 1:
        raise ValueError(
            f"It is unclear which of the date columns {dates} is the sale's. Name it, "
            f"as in date={dates[0]!r}, or pass date=None to fit no market trend."
        )
    return chosen[0]


def _is_other(name: str) -> bool:
    """Return whether a date is plainly not this sale's, nor its listing's."""
    words = name_words(name)
    return bool(words & _OTHER_EVENT or (words & _EARLIER and names_a_sale(name)))


def choose_coordinates(
    coordinates: Any, kinds: dict[str, str]
) -> tuple[str, str] | None:
    """Return the names of the columns that a `coordinates` parameter means.

    A column of points is named twice.
    """
    names = list(kinds)
    numbers = [name for name in names if kinds[name] == "number"]
    if coordinates is None:
        return None
    if coordinates == "auto":
        points = [(name, name) for name in names if kinds[name] == "point"]
        found = coordinate_names(numbers) or _projected_names(numbers)
        return found or (points[0] if len(points) == 1 else None)
    pair = [names[column_position(c, names, "coordinates")] for c in coordinates]
    is_point = len(set(pair)) == 1 and kinds[pair[0]] == "point"
    if len(pair) != 2 or not (is_point or len(set(pair) & set(numbers)) == 2):
        raise ValueError(f"coordinates must be two columns of numbers, not {pair}.")
    return pair[0], pair[1]


def _projected_names(names: list[str]) -> tuple[str, str] | None:
    """Return the northing and the easting, if one pair is plainly those."""
    north, east = (
        [name for name in names if axis.fullmatch(_spaced(name).replace(" ", ""))]
        for axis in (_NORTH, _EAST)
    )
    return (north[0], east[0]) if len(north) == len(east) == 1 else None


def coordinate_names(names: list[str]) -> tuple[str, str] | None:
    """Return the latitude and longitude columns, if one pair is plainly those."""
    pairs = [
        (latitude, longitude)
        for latitude in names
        if name_words(latitude) & _LATITUDE
        for longitude in names
        if name_words(longitude) & _LONGITUDE
        and name_words(longitude) - _LONGITUDE == name_words(latitude) - _LATITUDE
    ]
    if len(pairs) > 1:  # The home's own pair beside, say, its nearest station's.
        pairs = [pair for pair in pairs if name_words(pair[0]) <= _LATITUDE]
    return pairs[0] if len(pairs) == 1 else None
