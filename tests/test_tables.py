import io
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurocomp.io.table_writer import write_csv
from neurocomp.io.tables import read_table

CLEAN = """\
name,length,mass,ratio
Ada,39.1,3750,0.125
Bo Li,1239.5,3800,-0.5
Cy,40.3,3250,0.25
Di,36.7,3450,0.375
"""
HEADER, BODY = CLEAN.split("\n", 1)
NAMES = ["Ada", "Bo Li", "Cy", "Di"]
VALUES = [[39.1, 3750, 0.125], [1239.5, 3800, -0.5], [40.3, 3250, 0.25], [36.7, 3450, 0.375]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SPACED = CLEAN.replace("Bo Li", '"Bo Li"').replace(",", "   ")
# Long enough that what follows it lies beyond the lines that decide the layout.
LONG = "a,b,kind\n" + "1.5,2.5,x\n" * 10_000


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": SPACED,
    "indented": "  " + SPACED.replace("\n", " \n  "),
    "aligned with tabs": SPACED.replace("   ", "\t").replace("Cy\t", "Cy\t\t"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": SPACED.replace(".", ","),
    "quoted decimal commas": '"' + EUROPEAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "spaces between thousands": EUROPEAN.replace("1239", "1\N{NO-BREAK SPACE}239"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace(",", " , "),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "quote in a title": 'Birds of 12" or more\n"Two\nlines"\n' + CLEAN,
    "title and old mac line ends": ("Survey\n\n" + CLEAN).replace("\n", "\r"),
    "title": "Survey of 2021, final\n\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN,
    "title above spaces": "A survey of the four of them\n" + SPACED,
    "metadata": "Rows,4,,\nSite,Dream,,\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "group names": "Who,Size,,\n" + CLEAN,
    "commented header": "# " + SPACED,
    "empty rows": "\n" + CLEAN.replace("Cy", "\n   \n,,,\nCy") + ",,,\n\n",
    "empty rows between spaces": SPACED.replace("Cy", "\n   \nCy"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "accountants' minus": CLEAN.replace("-0.5", "(0.5)"),
    "trailing minus": CLEAN.replace("-0.5", "0.5-"),
    "commas between thousands": CLEAN.replace("1239.5", '"1,239.5"').replace("3750", '"3,750"'),
    "points between thousands": EUROPEAN.replace("1239", "1.239").replace("3750", "3.750"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "exponents": CLEAN.replace("3750", "3.75E+03"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_every_spelling_gives_the_same_table(read, content):
    table = read(content)
    assert list(table.features) == ["length", "mass", "ratio"]
    assert_array_equal(table.features, VALUES)
    assert table.others.to_dict("list") == {"name": NAMES}
    assert table.left_out == {"name": "text"}


def test_byte_order_mark_before_data(read):
    for encoding in (None, "UTF8"):
        table = read("1.5,2\n3.5,1\n".encode("utf-8-sig"), encoding=encoding)
        assert_array_equal(table.features, [[1.5, 2], [3.5, 1]])


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
def test_pipe():
    reader, writer = os.pipe()
    os.write(writer, CLEAN.encode())
    os.close(writer)
    assert_array_equal(read_table(f"/dev/fd/{reader}").features, VALUES)
    os.close(reader)


@pytest.mark.parametrize("top", ["a,b,kind\n0,0,x", "Survey\na,b,kind"])
def test_a_file_large_enough_to_be_parsed_in_pieces(read, top):
    half = "1.234567890123,2.5,a long piece of text\n" * 80_000
    table = read(f"{top}\n{half}\n,,\n7, NA ,é\n{half}")
    assert table.features.index[-1] == 160_005
    assert_array_equal(table.features.loc[80_005], [7, np.nan])
    assert table.others.loc[80_005, "kind"] == "é"
    with pytest.raises(ValueError, match="row 80003 has more cells"):
        read(f"{top}\n{half}1,2,x,3,4\n{half}")


@pytest.mark.parametrize(
    ("word", "code_page"),
    [
        ("José", "cp1252"),
        ("°C", "cp1252"),
        ("Омск", "cp1251"),
        ("Łódź", "cp1250"),
        ("東京", "sjis"),
        ("Český Krumlov", "cp1250"),
        ("Diyarbak\u0131r", "cp1254"),
    ],
)
def test_unicode_and_western_text_is_read_and_other_code_pages_are_asked_for(read, word, code_page):
    for top in ("a,b,kind\n", LONG):
        text = f"{top}1.5,2,{word}\n"
        for encoding in ("utf-8", "utf-16", "utf-32"):
            assert read(text.encode(encoding)).others["kind"].iloc[-1] == word
        assert read(text.encode(code_page), encoding=code_page).others["kind"].iloc[-1] == word
        if code_page == "cp1252":
            assert read(text.encode(code_page)).others["kind"].iloc[-1] == word
            continue
        with pytest.raises(ValueError, match=r"is not utf-8.*--encoding"):
            read(text.encode(code_page))


def test_a_row_of_units_is_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="row 2, which seems to hold units"):
        assert_array_equal(read(HEADER + "\n,mm,g,-\n" + BODY).features, VALUES)


@pytest.mark.parametrize("title", ["", "Survey\n", "# made by a script on a rainy day\n"])
@pytest.mark.parametrize("content", [CLEAN, EUROPEAN, SPACED])
def test_no_header_loses_no_row(read, title, content):
    table = read(title + content.split("\n", 1)[1])
    assert not table.has_header
    assert list(table.features) == ["column2", "column3", "column4"]
    assert_array_equal(table.features, VALUES)


def test_no_header_and_gaps_in_the_first_row(read):
    table = read("1.5,,\n2.5,3,4\n3.5,1,7\n")
    assert_array_equal(table.features, [[1.5, np.nan, np.nan], [2.5, 3, 4], [3.5, 1, 7]])


@pytest.mark.parametrize(
    ("content", "expected"),
    [("x\n1.5\n2.5\n", [[1.5], [2.5]]), ("x,y\n1,2\n", [[1, 2]]), ("1,7\n3,4", [[1, 7], [3, 4]])],
)
def test_tiny_tables(read, content, expected):
    assert_array_equal(read(content).features, expected)


@pytest.mark.parametrize("index", [True, False])
def test_default_names_of_pandas(read, index):
    values = np.random.default_rng(0).normal(size=(6, 3))
    table = read(pd.DataFrame(values).to_csv(index=index))
    assert list(table.features) == ["0", "1", "2"]
    assert_allclose(table.features, values, rtol=1e-12)


def test_years_as_names_need_the_users_word(read):
    content = "land,2019,2020\nA,1.5,2.5\nB,3.5,1.5\nC,2.5,0.5\n"
    with pytest.raises(ValueError, match="could be column names or data; pass --header-row 1"):
        read(content)
    assert list(read(content, header_row=1).features) == ["2019", "2020"]
    assert len(read(content, header_row=0).features) == 4


def test_given_separator(read):
    assert_array_equal(read(CLEAN.replace(",", ":"), separator=":").features, VALUES)


def test_thousands_marks_need_the_users_word(read):
    content = 'a;b\n1,234;2\n"5,678";7\n'
    with pytest.raises(ValueError, match=r"row 2, column 'a': '1,234'.*--decimal"):
        read(content)
    assert list(read(content, decimal=".").features["a"]) == [1234, 5678]
    assert list(read(content, decimal=",").features["a"]) == [1.234, 5.678]
    assert read("a;b\n1.234,5;2\n", decimal=",").features.iloc[0, 0] == 1234.5


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "#DIV/0!", "NaN", "NULL", "-", "?", ".", " nA "])
def test_spellings_of_missing(read, gap):
    table = read(CLEAN.replace("3800", gap))
    assert_array_equal(table.features["mass"], [3750, np.nan, 3250, 3450])


def test_a_row_of_gaps_is_kept_and_an_empty_row_is_not(read):
    table = read("a,b\n1.5,2\n\nNA,NA\n,\n3.5,4\n")
    assert list(table.features.index) == [2, 4, 6]


def test_other_columns_keep_their_spelling(read):
    table = read("id,land,ok,x\n007,NA,TRUE,1.5\n010,DE,FALSE,2.5\n9007199254740993,,TRUE,0.5\n")
    assert table.others.to_dict("list") == {
        "id": ["007", "010", "9007199254740993"],
        "land": ["NA", "DE", ""],
        "ok": ["TRUE", "FALSE", "TRUE"],
    }


def test_totals_are_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="row 6, which holds totals"):
        table = read(CLEAN + "Total,1355.6,14250,0.25\n")
    assert_array_equal(table.features, VALUES)


REFUSED = {
    "stray word": (CLEAN.replace("3250", "heavy"), "row 4, column 'mass': 'heavy' is not a"),
    "stray below a title": ("Survey\n\n" + CLEAN.replace("3250", "x"), "row 6, column 'mass'"),
    "late stray": (LONG + "1.5,oops,x\n", "row 10002, column 'b': 'oops'"),
    "units in cells": ("a,b\n1 mm,2\n3 mm,4\n", "row 2, column 'a': '1 mm'"),
    "word in the first row": (CLEAN.replace("39.1", "mm"), "row 2, column 'length': 'mm'"),
    "mixed decimal marks": (EUROPEAN.replace("40,3", "40.3"), "row 4, column 'length'.*--decimal"),
    "infinity": (CLEAN.replace("3250", "inf"), "row 4, column 'mass': the value is infinite"),
    "long row": (CLEAN.replace("3250", "3,250"), "row 4 has more cells"),
    "late long row": (LONG + "1,2,x,4\n", "row 10002 has more cells"),
    "late, much longer row": (LONG + "1,2,x,4,5,6\n", "row 10002 has more cells"),
    "short header": ("a,b\n1.5,2,3\n2.5,1,4\n", "row 2 has more cells"),
    "one column of decimal commas": ("x\n1,5\n7,25\n", "row 2 has more cells.*--separator"),
    "lost cell": ("a b c\n1 2 3\n4 6\n7 5 9\n1 1 2\n", "row 3 has fewer cells"),
    "spaces in names": ("bill length mass\n1.5 2\n2.5 3\n", "3 words above 2 columns"),
    "open quote": (LONG + '1,2,"x\n3,4,y\n', "quote in row 10002 is never closed"),
    "repeated name": ("a,a\n1,2\n", "2 columns are named 'a'"),
    "only text": ("a,b\nx,y\nz,w\n", r"no numeric column.*a \(text\)"),
    "only a header": (HEADER, "no rows of data"),
    "empty": ("", "no rows"),
    "binary": (bytes(range(256)) * 20, "If the file is text"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_the_file_and_the_cause(read, content, message):
    with pytest.raises(ValueError, match=rf"table\.csv: .*{message}"):
        read(content)


def test_a_column_of_mostly_words_is_reported_as_such(read):
    table = read("a,b\n1.5,low\n2.5,low\n3.5,0.7\n")
    assert table.left_out == {"b": "mostly text, such as 'low'"}


def table_starting_with(name, cells):
    return f"{name},x\n" + "".join(f"{cell},0.5\n" for cell in cells)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, [17, 4, 99]) for name in ["", "ID", "CustomerID", "USERID", "Sample No.", "#"]),
        ("Unnamed: 0", [17, 4, 99]),
        *((name, [44_197.5, 45_000.25, 44_300]) for name in ["Date", "date_seen", "createdAt"]),
        ("rank", [1, "=2", "=2"]),
        ("n", range(1, 6)),
        ("n", np.random.default_rng(0).permutation(200)),
        ("n", range(5, 200, 3)),
    ],
)
def test_identifiers_are_no_features_unless_asked_for(read, name, cells):
    table = read(table_starting_with(name, cells))
    assert list(table.features) == ["x"]
    assert list(table.others.iloc[:, 0]) == [str(cell) for cell in cells]
    if name != "rank":
        wanted = read(table_starting_with(name, cells), columns=[name or "column1"])
        assert list(wanted.features.iloc[:, 0]) == list(cells)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, [17, 4, 99]) for name in ["valid", "price_index", "day"]),
        *((name, [44_197, 45_000, 44_300]) for name in ["salary", "sales per day"]),
        ("NO", [0.5, 1.5, 0.2]),
    ],
)
def test_measurements_are_not_taken_for_identifiers(read, name, cells):
    assert list(read(table_starting_with(name, cells)).features) == [name, "x"]


def test_row_names_as_r_writes_them(read):
    table = read('"a" "b"\n"1" 1.5 2\n"2" 2.5 7\n')
    assert table.features.to_dict("list") == {"a": [1.5, 2.5], "b": [2, 7]}


def test_roles_match_names_in_any_case(read):
    table = read(CLEAN, label="NAME", weight="Mass", ignore=["ratio "])
    assert list(table.features) == ["length"]
    assert list(table.labels) == NAMES
    assert list(table.weights) == [3750, 3800, 3250, 3450]
    assert table.left_out == {"name": "the label", "mass": "the weight", "ratio": "ignored"}


def test_underscores_match_spaces(read):
    assert list(read("Body Mass,x\n1.5,2\n", columns=["body_mass"]).features) == ["Body Mass"]


def test_chosen_columns_come_in_the_order_given(read):
    table = read("x,X,note\n1,2,3 kg\n", columns=["X", "x"])
    assert_array_equal(table.features, [[2, 1]])
    assert table.left_out == {"note": "not asked for"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["lenght"]}, r"no column is named 'lenght' \(did you mean 'length'"),
        ({"columns": ["name"]}, "row 2, column 'name': 'Ada' is not a number"),
        ({"columns": ["mass"], "label": "mass"}, "'mass' is given twice"),
        ({"weight": "ratio"}, "row 3, column 'ratio': a weight cannot be negative"),
        ({"separator": "::"}, "one character"),
        ({"decimal": ";"}, "decimal mark"),
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"sheet": "one"}, "for Excel files"),
        ({"header_row": 40}, "row 40 is empty or absent"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


def test_written_text_is_no_formula():
    file = io.BytesIO()
    cells = ["=1+1", "@x", "-a", "+b", "-5", "-", "é"]
    write_csv(pd.DataFrame({"=name": cells, "unit": -1}), file)
    firsts = [line.removesuffix(",-1") for line in file.getvalue().decode().splitlines()]
    assert firsts == ["'=name,unit", "'=1+1", "'@x", "'-a", "'+b", "-5", "-", "é"]


@pytest.mark.parametrize(
    ("name", "shape", "n_gaps", "some_left_out"),
    [
        ("messy_csv/Credit_Card_Applications.csv", (400, 15), 0, ["CustomerID"]),
        ("messy_csv/Data_India.txt", (640, 55), 363, ["DR_ID", "DR_N_2011"]),
        ("messy_csv/Fish_bom.csv", (159, 6), 0, ["Species"]),
        ("messy_csv/countries.csv", (180, 19), 131, ["Country", "code", "continent"]),
        ("messy_csv/democracy_index.csv", (167, 6), 0, ["column1", "rank"]),
        ("messy_csv/german_elections_2021.csv", (299, 35), 278, ["id", "name", "land"]),
        ("messy_csv/penguins_raw.csv", (344, 6), 35, ["Sample Number", "Date Egg"]),
        ("messy_csv/seeds_dataset.txt", (210, 8), 0, []),
        ("tabular/kohonen_wines.csv", (177, 13), 0, ["vintage"]),
        ("tabular/letter.csv", (20000, 16), 0, ["lettr"]),
        ("tabular/penguins.csv", (344, 5), 8, ["species", "island", "sex"]),
        ("tabular/satimage.csv", (6435, 36), 0, ["classes"]),
    ],
)
def test_real_files(reference_data, name, shape, n_gaps, some_left_out):
    table = read_table(reference_data / name)
    assert table.features.shape == shape
    assert table.features.isna().sum().sum() == n_gaps
    assert set(some_left_out) <= set(table.left_out)


def test_a_very_long_cell_is_read(tmp_path):
    notes = ["short", "so, and so; " * 20_000, "brief", "terse"]
    pd.DataFrame({"note": notes, "a": [1.5, 2.5, 4, 3], "b": [7, 5, 6, 9]}).to_csv(
        tmp_path / "t.csv", index=False
    )
    table = read_table(tmp_path / "t.csv")
    assert table.features.to_numpy().tolist() == [[1.5, 7], [2.5, 5], [4, 6], [3, 9]]
