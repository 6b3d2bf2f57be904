"""No row of a file is lost unseen."""

import bz2
import csv
import datetime
import gzip
import io
import warnings

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skhouse.datasets import read_sales

HEADER = "town,area,price\n"
PRICES = [100_000 + 1000 * n**2 for n in range(12)]
BODY = "".join(f"Leeds,{70 + n},{price}\n" for n, price in enumerate(PRICES))


def reasons(sales):
    return {entry["line"]: entry["reason"] for entry in sales.attrs["skipped"]}


@pytest.mark.parametrize("word", ["Average", "Total", "Mean"])
def test_a_word_alone_makes_no_footer(read, word):
    sales = read(HEADER + BODY + f"{word},95,180000\n{word},61,150000\n")
    assert (len(sales), reasons(sales)) == (14, {})


@pytest.mark.parametrize(
    ("footer", "expected"),
    [
        (f"All towns,906,{sum(PRICES)}", {14: "total"}),
        (f",,{sum(PRICES)}", {14: "total"}),
        (f"Total,,{sum(PRICES)}\nPer sale,75.5,142167", {14: "total", 15: "total"}),
        (f",,{sum(PRICES) + 900}", {14: "total"}),
        (
            "Mean,75.5,142167\nMin,70,100000\nMax,81,221000",
            dict.fromkeys([14, 15, 16], "total"),
        ),
        ("\nSource: the land registry,,\n12 rows selected", {15: "note", 16: "note"}),
    ],
)
def test_a_footer_is_known_by_its_shape(read, footer, expected):
    with pytest.warns(UserWarning, match=f"Left out .* line {min(expected)}") as given:
        sales = read(HEADER + BODY + footer)
    assert (sales["price"].tolist(), reasons(sales), len(given)) == (
        PRICES,
        expected,
        1,
    )


def test_sales_of_land_at_the_end_are_no_notes(read):
    homes = [
        f"{n} Mill St,flat,yes,no,gas,{70 + n},3,2020-01-01,{n}500" for n in range(9)
    ]
    plots = [f"Plot {n},,,,,,,2020-01-01,{n}900" for n in range(3)]
    sales = read("\n".join(["a,b,c,d,e,area,rooms,date,price", *homes, *plots]))
    assert (len(sales), reasons(sales)) == (12, {})


def test_remarks_and_a_hash_do_not_hide_the_header(read):
    with pytest.warns(UserWarning, match="above the header"):
        sales = read("Date:,2024-03-01\nRecords:,12\n# of town,area,price\n" + BODY)
    assert sales["price"].tolist() == PRICES


def test_a_typical_last_sale_is_no_footer(read):
    body = "".join(f"Leeds,3,98001,{n % 5 + 1}00000\n" for n in range(10))
    sales = read("town,rooms,zip,price\n" + body + "York,3,98001,300000\n")
    assert (len(sales), reasons(sales)) == (11, {})


def test_subtotals_are_left_out(read):
    subtotal = f"Leeds total,,{sum(PRICES)}\n"
    with pytest.warns(UserWarning, match="line 14"):
        sales = read(HEADER + 2 * (BODY + subtotal) + f"Total,,{2 * sum(PRICES)}\n")
    assert sales["price"].tolist() == 2 * PRICES


def test_titles_are_listed_without_a_warning(read):
    sales = read("Sales of May\n\n" + HEADER + BODY)
    assert sales.attrs["skipped"] == [
        {"line": 1, "reason": "title", "text": "Sales of May"}
    ]


def test_a_wordy_sale_is_not_the_header(read):
    with pytest.warns(UserWarning, match="'withheld'|'corner'"):
        sales = read("town,,price\nLeeds,corner,withheld\n" + BODY)
    assert (list(sales), len(sales)) == (["town", "column_2", "price"], 13)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HEADER + '"Rose Cottage,70,1\n' + BODY + 'Hall 9",80,2\n',
            "line 2 .* line 15",
        ),
        (HEADER + BODY + '"Rose Cottage,70,1\n' + BODY, "line 14 is never closed"),
        (HEADER.strip() + BODY, "Start a new line"),
        ("Sales of May\n" + BODY, r"row 2 holds numbers.*names="),
        ("".join(f"Leeds,Sold for £{p}\n" for p in PRICES), "no column names"),
        ("id,price\n1,100,70\n2,200,80\n", "more cells"),
    ],
    ids=["stray quotes", "open quote", "glued", "no header", "worded", "shifted"],
)
def test_a_file_that_would_lose_rows_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_cell_may_span_lines(read):
    sales = read(HEADER + '"1, High St, Leeds\nnear the park, shops",70,5\n' + BODY)
    assert len(sales) == 13
    assert sales["town"][0] == "1, High St, Leeds\nnear the park, shops"


def test_a_description_with_commas_and_numbers_may_span_lines(read):
    text = "Flat, 3 rooms, 2 baths, lift\nQuiet, 5 min, 2 parks, shops"
    assert read(HEADER + f'"{text}",70,5\n' + BODY)["town"][0] == text


def test_names_stand_for_a_missing_header_or_replace_one(read):
    names = ["a", "b", "c"]
    assert read(BODY, names=names)["c"].tolist() == PRICES
    assert read(HEADER + BODY, names=names, header=0)["c"].tolist() == PRICES


@pytest.mark.parametrize("separator", "\t ")
def test_r_s_row_names_become_the_index(read, separator):
    sales = read('"area" "price"\n"1" 70 100\n"3" 80 200\n'.replace(" ", separator))
    assert sales.to_dict() == {"area": {1: 70, 3: 80}, "price": {1: 100, 3: 200}}


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


MAY = [["town", "price"], ["Leeds", 100], ["York", 200]]
JUNE = [["Price", "Town"], [300, "Hull"]]


def test_the_sheets_of_sales_are_read_together(read):
    sales = read(workbook(may=MAY, june=JUNE))
    assert sales.to_numpy().tolist() == [
        ["Leeds", 100, "may"],
        ["York", 200, "may"],
        ["Hull", 300, "june"],
    ]


def test_hidden_and_repeating_sheets_are_listed(read):
    old = [MAY[0], *[["Bath", n] for n in range(9)]]
    content = workbook(["old"], all=[*MAY, ["Hull", 300]], may=MAY, june=JUNE, old=old)
    with pytest.warns(UserWarning, match="sheet 'old'.*sheet 'all'"):
        sales = read(content)
    assert sales["price"].tolist() == [100, 200, 300]
    listed = {entry["sheet"]: entry["reason"] for entry in sales.attrs["skipped"]}
    assert listed == {"old": "hidden sheet", "all": "repeats other sheets"}
    assert len(read(content, sheet="old")) == 9


def test_a_copy_with_one_more_column_is_read_in_place_of_the_original(read):
    wider = [["town", "price", "rank"], ["Leeds", 100, 2], ["York", 200, 1]]
    with pytest.warns(UserWarning, match="sheet 'may'"):
        assert read(workbook(may=MAY, ranked=wider))["rank"].tolist() == [2, 1]


def test_the_content_decides_the_format(read):
    table = pd.DataFrame({"town": ["Leeds", "York"], "price": ["£100", "£200"]})
    text = table.to_csv(index=False).encode()
    for content in text, bz2.compress(text), workbook(may=MAY), table.to_parquet():
        assert read(content, "sales.xls")["price"].tolist() == [100, 200]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, None])
def test_a_file_past_the_limit_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr("skhouse.datasets._file.MAX_BYTES", 50_000)
    content = pack((HEADER + 500 * BODY).encode()) if pack else workbook(may=MAY * 300)
    assert pack is bytes or len(content) < 50_000
    with pytest.raises(ValueError, match="over 50,000 bytes"):
        read(content)


def test_a_cut_archive_is_refused(read):
    with pytest.raises(ValueError, match="cut short"):
        read(gzip.compress((HEADER + BODY).encode())[:-20])


sales_rows = st.lists(
    st.tuples(
        st.sampled_from(
            [
                "Leeds",
                "Total",
                "Average",
                "Málaga, centro",
                'The "Mill"',
                "a;b|c",
                "up\ndown",
            ]
        ),
        st.integers(200, 9999).map(lambda tenths: tenths / 10),
        st.integers(20, 3000).map(lambda n: 500 * n),
        st.dates(datetime.date(2015, 1, 1), datetime.date(2020, 12, 31)),
    ),
    min_size=1,
    max_size=30,
    # A row named Total that repeats the amounts above it is one.
    unique_by=(lambda row: row[1], lambda row: row[2]),
)
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    sales_rows,
    dialects,
    st.sampled_from([",.", ".,", " ,"]),
    st.sampled_from(["{:.0f}", "{:,.0f}", "€ {:,.0f}", "{:,.2f}"]),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%y.%m.%d", "%d %b %Y"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([[], [["Sales"], []]]),
    st.permutations(range(4)),
)
def test_any_table_comes_back_whole_or_is_refused(
    tmp_path_factory, rows, dialect, marks, money, date_form, encoding, titles, order
):
    names, notation = ["town", "area", "price", "date"], str.maketrans(",.", marks)
    cells = [
        [
            town,
            str(area).translate(notation),
            money.format(price).translate(notation),
            day.strftime(date_form),
        ]
        for town, area, price, day in rows
    ]
    if dialect["lineterminator"] == "\r":  # The writer would leave a line feed bare.
        dialect = dialect | {"quoting": csv.QUOTE_ALL}
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        table = [[row[j] for j in order] for row in [names, *cells]]
        csv.writer(file, **dialect).writerows(titles + table)
    try:
        with warnings.catch_warnings(action="error"):
            sales = read_sales(path)
    except ValueError as error:
        # Only what has two readings may be refused.
        if not hasattr(error, "parameter"):
            raise
    else:
        sales["date"] = sales["date"].dt.date
        assert list(sales[names].itertuples(index=False, name=None)) == rows
