"""Tables as people save them give the values of a clean one, or a message that names the cause."""

import math

import pandas
import pytest

from lawley.cli.tables import read_table
from lawley.errors import DataError

CLEAN = "site,dose,hours\nnorth,0.5,12.25\nsouth,1.5,3.5\nnorth,2,1043.125\neast,4,18\n"
VALUES = {"hours": [12.25, 3.5, 1043.125, 18], "site": ["north", "south", "north", "east"], "dose": [0.5, 1.5, 2, 4]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, *names, **options):
        (path := tmp_path / "data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(str(path), *(names or (["hours"], ["site", "dose"])), **options)

    return read


SAVED = {
    "clean": CLEAN,
    "semicolons": EUROPEAN,
    "thousands": EUROPEAN.replace("1043", "1.043"),
    "spaced thousands": EUROPEAN.replace("1043", "1\u00a0043"),
    "quoted thousands": CLEAN.replace("1043.125", '"1,043.125"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "stated separator": "sep=;\n" + EUROPEAN,
    "title": "Failures, 1963\n\n" + CLEAN,
    "title that names the columns": "Hours, site, dose, and more\n" + CLEAN,
    "empty rows": CLEAN.replace("\nsouth", "\n\n,,\nsouth") + ",,\n\n",
    "names": CLEAN.replace("site,dose,hours", " Site , DOSE,Hours "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,8,1076.875\n",
    "rounded total": EUROPEAN + "Summe;;1076,9\n",
    "total and mean": CLEAN + "Total,8,1076.875\nMean,2,269.22\n",
    "total first": CLEAN.replace("hours\n", "hours\nTotal,8,1076.875\n"),
    "subtotals": CLEAN.replace("3.5\n", "3.5\nSubtotal,2,15.75\n") + "Subtotal,6,1061.125\nTotal,8,1076.875\n",
    "units": CLEAN.replace("hours\n", "hours\n,(mg),[h]\n"),
    "remarks": CLEAN.replace("east", "# moved\nsite,dose,hours\neast") + "\nSource: the log book\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms(read, form):
    assert read(SAVED[form]).frame.to_dict("list") == VALUES


def test_rows_keep_their_lines_and_those_left_out_are_reported(read):
    table = read("Title\n\n" + CLEAN.replace("east", "\neast") + "Total,8,1076.875\n")
    assert list(table.frame.index) == [4, 5, 6, 8]
    assert table.notes == ("Left out as a total or other summary: row 9.",)


def test_workbooks(tmp_path):
    frame = pandas.DataFrame(VALUES)[["site", "dose", "hours"]]
    with pandas.ExcelWriter(path := tmp_path / "data.xlsx") as book:
        pandas.DataFrame({"About": ["hours"]}).to_excel(book, sheet_name="cover")
        pandas.concat([frame, pandas.DataFrame([["Total", 8, 1076.875]], columns=frame.columns)]).to_excel(
            book, sheet_name="first", startrow=2, startcol=1, index=False
        )
        frame[["dose", "hours"]].mul(2).to_excel(book, sheet_name="second")
    table = read_table(str(path), ["hours"], ["site", "dose"])
    assert (table.frame.to_dict("list"), list(table.frame.index)) == (VALUES, [4, 5, 6, 7])
    with pytest.raises(DataError, match=r"first, second .* --sheet"):
        read_table(str(path), ["dose"])
    assert list(read_table(str(path), ["dose"], sheet="second").frame.dose) == [1, 3, 4, 8]


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("a,x\n1,1.234\n2,987\n", {}, [1.234, 987]),
        ("a;x\n1;1,234\n2;0,5\n", {}, [1.234, 0.5]),
        ("a;x\n1,5;1,234\n2;987\n", {}, [1.234, 987]),
        ("a;x\n1;1.234\n2;1.234.567\n", {}, [1234, 1234567]),
        ("a;x\n1;1.234\n2;987\n", {"decimal": "comma"}, [1234, 987]),
        ("a;x\n1;1.234\n2;987\n", {"decimal": "point"}, [1.234, 987]),
        ("x\n3,5\n−4,25\n", {}, [3.5, -4.25]),
        ("x,X\n1,2\n3,4\n", {}, [1, 3]),
        ("x\nTRUE\nfalse\n", {}, [1, 0]),
        ("x\n1\n2\n4\n7\n", {"last_row": "data"}, [1, 2, 4, 7]),
        ("x\n1\n2\n4\n7\n", {"last_row": "total"}, [1, 2, 4]),
        ("x\n0\n1\n0\n1\n", {}, [0, 1, 0, 1]),
        ("id,x\n1,5\n2,6\nTotal,99\n", {}, [5, 6]),
        ("kind,x\npartial,5\ntotal,5\npartial,6\ntotal,9\n", {}, [5, 5, 6, 9]),
        ("id,x\n#1,5\n# 2,6\n", {}, [5, 6]),
        ("hours\n3\n5\n", {"unnamed": True}, [3, 5]),
        ("3\n5.5\n", {"unnamed": True}, [3, 5.5]),
        ("größe;x\n1;2\n".encode("cp1252"), {"encoding": "cp1252"}, [2]),
        ("a\tx\n1\t2\n".encode("utf-16"), {"encoding": "utf-16"}, [2]),
    ],
)
def test_what_is_settled(read, content, options, values):
    assert list(read(content, ["x"], **options).frame.x) == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;x\n1;987\n2;1.234\n", r"'1.234' in row 3, which is 1.234 with --decimal point and 1234 with --decimal"),
        ('a,x\n1,"1,234"\n', "'1,234' in row 2"),
        ("a;x\n1;2.5\n2;1,234\n", "'1,234' in row 3"),
        ("a;x\n1;2.5\n2;1,5\n", "one decimal mark"),
        ("a,x\n1,2\n2,3,5\n", "Row 3 has 3 cells"),
        ("a,x\n1,5%\n", "'5%' in row 2"),
        ("a,x\n1,10²\n", "not a number"),
        ("a,x\n1,1e999\n", "too large"),
        ("x,x\n1,2\n", "both named x"),
        ("x\n1\n2\n4\n7\n", "Row 5 is the sum .* --last-row"),
        ("a,x\np,1\nq,2\nr,4\nYhteensä,7\n", "Row 5 is the sum"),
        ("a,x\np,1\nq,2\nTotal,9\n", "Row 4 is labelled 'Total'"),
        ('x,a\n1,"p\n2,q\n3,r"\n4,s\n', "quotation mark in row 2"),
        ("a,b\n1,2\n", "no column x. Its columns are a, b"),
        ("1,2\n3,4\n", "one number or several columns"),
        ("hours\ninf\n3\n", "'inf' in row 2"),
        ("hours\nabout 2\n3\n", "'about 2' in row 2"),
        ("a,x\n", "no rows"),
        ("", "empty"),
        ("x,a\n1,größe\n".encode("cp1252"), "Line 2 .* --encoding"),
        (b"PK\x03\x04 broken", "workbook"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content, ["x"], unnamed=True)


def test_a_slip_does_not_turn_into_a_category(read):
    for slip, message in [(("1.5", "1.5 mg"), "'1.5 mg' in row 3"), (("north,2", "North,2"), "Spell them alike")]:
        with pytest.raises(DataError, match=message):
            read(CLEAN.replace(*slip))
    assert list(read("g\nAA\nAa\n-\n", [], ["g"], factors=["g"]).frame.g) == ["AA", "Aa", "-"]


def test_missing_values_stay_in_their_rows(read):
    frame = read(CLEAN.replace("3.5", "NA").replace("east", "")).frame
    assert math.isnan(frame.hours[3])
    assert list(frame.site.isna()) == [False, False, False, True]
