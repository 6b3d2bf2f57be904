import gzip
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skhouse import BPRegressor
from skhouse.datasets import make_sales, read_sales

ROWS = [
    ["district", "price", "size", "zip", "sold", "lift"],
    ["Málaga, centro", "178000", "76.4", "01011", "2017-01-19", "yes"],
    ["None", "1250000", "1210.25", "20095", "2016-08-06", "no"],
    ["Cádiz", "95500", "", "01011", "2016-12-31", "no"],
]
EXPECTED = pd.DataFrame(
    {
        "district": pd.Categorical(["Málaga, centro", "None", "Cádiz"]),
        "price": [178000, 1250000, 95500],
        "size": [76.4, 1210.25, np.nan],
        "zip": pd.Categorical(["01011", "20095", "01011"]),
        "sold": np.array(["2017-01-19", "2016-08-06", "2016-12-31"], "M8[s]"),
        "lift": [True, False, False],
    }
)


def as_text(rows=ROWS, separator=",", end="\n"):
    quoted = [[f'"{c}"' if separator[0] in c else c for c in row] for row in rows]
    return "".join(separator.join(row) + end for row in quoted)


GERMAN = [
    ROWS[0],
    [" Málaga, centro ", "178.000 €", "76,4 m²", "01011", "19.01.2017", "ja"],
    ["None", "1.250.000 €", "1.210,25 m²", "20095", "06.08.2016", "nein"],
    ["Cádiz", "95.500 €", "-", "01011", "31.12.2016", "Nein"],
]
SAVED = {
    "plain": as_text(),
    "tabs": as_text(separator="\t"),
    "pipes": as_text(separator="|"),
    "spaces": as_text(separator=", "),
    "german": as_text(GERMAN, ";", "\r\n"),
    "old mac": as_text(end="\r"),
    "utf-8 mark": as_text().encode("utf-8-sig"),
    "utf-16": as_text(separator="\t").encode("utf-16"),
    "titles": "Sales, 2017\n\nExported:,2018-01-02,,,,\n" + as_text(),
    "excel hint": "sep=;\n" + as_text(separator=";"),
    "groups": "Where,,What,,,\n" + as_text(),
    "padded header": as_text([[f" {name}  " for name in ROWS[0]], *ROWS[1:]]),
    "units": as_text([ROWS[0], ["", "EUR", "(m²)", "-", "", ""], *ROWS[1:]]),
    "empty rows": as_text([ROWS[0], [], *ROWS[1:3], [" "] * 6, ROWS[3], [""] * 6]),
    "last separator": as_text(end=",\n"),
    "joined": as_text([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "fenced": "```csv\n" + as_text() + "```\n",
    "footer": as_text() + "Total,1523500,1286.65,,,\n\nSource: land registry\n",
}


LEFT_OUT = {
    "units": [(2, "units")],
    "joined": [(3, "repeated header")],
    "fenced": [(6, "note")],
    "footer": [(5, "total"), (7, "note")],
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_frame(read, way):
    with (
        pytest.warns(UserWarning, match="Left out")
        if way in LEFT_OUT
        else nullcontext()
    ):
        sales = read(SAVED[way])
    assert_frame_equal(sales, EXPECTED)
    listed = [(s["line"], s["reason"]) for s in sales.attrs["skipped"]]
    assert [pair for pair in listed if pair[1] != "title"] == LEFT_OUT.get(way, [])


def test_compression_and_a_given_encoding(read):
    packed = gzip.compress(as_text().encode("cp1250"))
    assert_frame_equal(read(packed, "sales.csv.gz", encoding="cp1250"), EXPECTED)


@pytest.mark.parametrize(
    ("places", "encoding"),
    [
        (["Töölö", "Käpylä"], "utf-8"),
        (["Töölö", "Käpylä"], "utf-16"),
        (["Töölö", "Käpylä"], "cp1252"),
        (["Αθήνα", "Γλυφάδα"], "utf-8"),
        (["Αθήνα", "Γλυφάδα"], "cp1253"),
        (["Łódź", "Wrocław"], "cp1250"),
    ],
)
def test_places_keep_their_letters(read, places, encoding):
    rows = [f"{places[n % 2]};{40 + n};{100 + n}000\n" for n in range(60)]
    saved = "".join(["district;size;price\n", *rows]).encode(encoding)
    said = f"read as {encoding}.*'{places[0]}'.*encoding="
    with pytest.warns(UserWarning, match=said) if "cp" in encoding else nullcontext():
        sales = read(saved)
    assert sales["district"].tolist() == places * 30
    assert sales.attrs["encoding"] == encoding


def test_the_only_accent_may_come_late(read):
    sales = read("town,price\n" + "Leeds,100000\n" * 30_000 + "Málaga,90000\n")
    assert sales["town"].iloc[-1] == "Málaga"


def test_the_sheet_of_sales_is_found_in_a_workbook(tmp_path):
    path = tmp_path / "sales.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"note": ["draft"]}).to_excel(
            book, sheet_name="notes", index=False
        )
        EXPECTED.to_excel(book, sheet_name="sales", index=False, startrow=2, startcol=1)
        book.sheets["sales"]["A1"] = "Sales in 2017"
        book.sheets["sales"]["C4"] = "$178,000"
    with pytest.warns(UserWarning, match="sheet 'notes'"):
        assert_frame_equal(read_sales(path), EXPECTED)
    assert list(read_sales(path, sheet="notes")) == ["note"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("price\n76,4\n80,5\n", {"price": [76.4, 80.5]}),
        (
            "size;price\n76,4;1.250\n80,5;2.100\n",
            {"size": [76.4, 80.5], "price": [1250, 2100]},
        ),
        ("sold,n\n10.2014,1\n", {"sold": [pd.Timestamp("2014-10")], "n": [1]}),
        ("a,b\n1.250,0.5\n", {"a": [1.25], "b": [0.5]}),
        (",a,a\n0,1,2\n", {"column_1": [0], "a": [1], "a_": [2]}),
        ("type,n\nflat,1\nFlat ,2\nflat,3\n", {"type": ["flat"] * 3, "n": [1, 2, 3]}),
    ],
)
def test_small_tables(read, text, expected):
    assert read(text).to_dict("list") == expected


def test_a_thousands_format_on_every_column(read):
    sales = read("zip;year built;area\n98.178;1.955;76,4\n98.125;0;80\n")
    assert sales["zip"].tolist() == ["98178", "98125"]
    np.testing.assert_array_equal(sales["year built"], [1955, np.nan])


def test_cells_far_down_decide_too(read):
    sales = read("code,area,n\n" + "10457,850,5\n" * 200 + "02134,1.250,\n")
    assert sales.iloc[-1, :2].tolist() == ["02134", 1250]
    assert sales["n"].sum() == 1000


def test_a_block_of_digits_in_a_column_of_words_stays_text(read):
    sales = read("block,n\n" + "12B,1\n" * 50 + "020,1\n" * 700_000)
    assert sales["block"].cat.categories.tolist() == ["020", "12B"]


def test_options_settle_what_is_ambiguous(read):
    text = "a;sold;block;id\n1.250;01/02/2020;7;1\n"
    with pytest.raises(ValueError, match=r"'sold'.*dayfirst"):
        read(text)
    with pytest.raises(ValueError, match=r"'a'.*decimal"):
        read(text, dayfirst=True)
    kinds = {"block": "category", "id": "ignored"}
    sales = read(text, dayfirst=True, decimal=",", kinds=kinds)
    assert sales.iloc[0].tolist() == [1250, pd.Timestamp("2020-02-01"), "7"]
    assert list(read("2019,2020\n5,6\n", header=0)) == ["2019", "2020"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("price,size\n", "no sales"),
        ("price,size\n,\n", "no sales"),
        (np.random.default_rng(0).bytes(4000), "binary"),
        (bytes(100), "binary"),
        ("flat,100,5\nhouse,200,6\n", "no column names"),
        ("price,size\n900,5\n1,250,6\n", "Row 3 .* more cells"),
        ('price,size\n900,"5\n', "no regular table"),
    ],
    ids=range(9),
)
def test_a_file_that_is_no_table_is_refused(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_megabyte_of_digits_is_one_unreadable_cell(read):
    with pytest.warns(UserWarning, match="'size'.* 1 of its 4 cells"):
        sales = read("n,size\n1,50\n2," + "1" * 10**6 + "\n3,60\n4,70\n")
    assert sales["size"].sum() == 180


def test_a_saved_file_fits_as_its_table_does(read):
    table = make_sales(300, random_state=0).frame.drop(columns="parcel")
    saved = table.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
    first, second = (
        BPRegressor(max_iter=5, random_state=0)
        .fit(sales.drop(columns="price"), sales["price"])
        .predict(table.drop(columns="price"))
        for sales in (table, read(saved))
    )
    np.testing.assert_allclose(first, second)
