import gzip
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ensemblage.cli import files
from ensemblage.cli.console import InputError
from ensemblage.cli.forms import Form, read_columns
from ensemblage.cli.options import Hints

CLEAN = "town,size,y\nMálaga,1.5,a\nZürich,2,b\nNA,,a\n"
VALUES = {"town": ["Málaga", "Zürich", "NA"], "size": [1.5, 2, None], "y": ["a", "b", "a"]}


def read(content, forms=None, name="table.csv", **hints):
    path = Path(name)
    if isinstance(content, pa.Table):
        pq.write_table(content, path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    table = files.read_table(path, ["y"], hints.get("encoding"))
    columns = read_columns(table, forms or dict.fromkeys(table.names), Hints(**hints))
    return {name: column.values.to_pylist() for name, column in columns.items()}


def read_cells(cells, form=None, **hints):
    return read("x\ty\n" + "".join(f"{cell}\ta\n" for cell in cells), {"x": form}, **hints)["x"]


SAVED_AS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "mixed line ends": CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 1).rstrip(),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Towns; by size, 2024\n\n" + CLEAN,
    "padded title": "Towns,,\nExported,2024,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("b\n", "b\n\n  \n,,\n,\n") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows only": CLEAN.replace("a\n", "a,\n").replace("b\n", "b,\n"),
    "unnamed index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "repeated header": CLEAN.replace("b\n", "b\ntown,size,y\n"),
    **{f"missing as {word}": CLEAN.replace(",,", f",{word},") for word in ["?", "NA", "n/a", "NULL", "nan"]},
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(way):
    assert read(SAVED_AS[way]) == VALUES


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Москва", "cp1251"), ("東京", "shift_jis"), ("Łódź", "iso8859-2"), ("t°C €5", None)],
)
def test_encodings(text, encoding):
    assert read(f"y\n{text}\n".encode(encoding or "utf-8"), encoding=encoding) == {"y": [text]}


LAST_OF_JANUARY = datetime(2024, 1, 31)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,234", "\u22122", "(3)", "4-", "1e3"], [1234.5, 1234, -2, -3, -4, 1000]),
        (["1.234,5", "1.234", "1\u00a0234"], [1234.5, 1234, 1234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["$1,200.50", "-$3", "0"], [1200.5, -3, 0]),
        (["15%", "2.5 %"], [15, 2.5]),
        (["5 kg", "6 kg", "7 g", "8 g"], ["5 kg", "6 kg", "7 g", "8 g"]),
        (["\uff11\uff12\uff0e\uff15", "3"], [12.5, 3]),
        (["2024年1月31日", "2024年01月31日 00:00"], [LAST_OF_JANUARY] * 2),
        (["01", "12"], [1, 12]),
        (["007", "10001"], ["007", "10001"]),
        (["0", "1", "3+", "3+"], ["0", "1", "3+", "3+"]),
        (["1.2.3", "1.2.4"], ["1.2.3", "1.2.4"]),
        (["None", "NA", "Gold", "?", ""], ["None", "NA", "Gold", None, None]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["2024-01-31", "2024/1/31", "31 Jan 2024", "January 31, 2024", "31-JAN-24"], [LAST_OF_JANUARY] * 5),
        (["31.01.2024", "01.02.2024"], [LAST_OF_JANUARY, datetime(2024, 2, 1)]),
        (["1/31/24", "1/2/99 12:30 AM"], [LAST_OF_JANUARY, datetime(1999, 1, 2, 0, 30)]),
        (["2024-01-31T02:00:00+02:00", "2024-01-31 00:00:00 UTC"], [LAST_OF_JANUARY] * 2),
        (["18.00.00", "6:30 pm"], [time(18), time(18, 30)]),
    ],
)
def test_spellings(cells, values):
    assert read_cells(cells) == values


def test_types_come_from_the_whole_file():
    assert read_cells(["1"] * 30_000 + ["007"])[-2:] == ["1", "007"]
    with pytest.raises(InputError, match="line 30002: 'oops'"):
        read_cells(["1"] * 30_000 + ["oops"])


def test_other_columns_settle_a_convention():
    assert read("x;y\n1.234;2,5\n")["x"] == [1234]
    assert read("x,y\n01/02/2024,01/31/2024\n")["x"] == [datetime(2024, 1, 2)]


def test_options_settle_a_convention():
    assert read_cells(["1,234"], decimal="point") == [1234]
    assert read_cells(["1,234"], decimal="comma") == [1.234]
    assert read_cells(["01/02/2024"], dates="day-first") == [datetime(2024, 2, 1)]
    assert read_cells(["2,5", "-200,0", "lost"], missing=("-200", "Lost")) == [2.5, None, None]


def test_a_remembered_convention_holds_unless_the_file_contradicts_it():
    day_first = Form("date", "day-first")
    assert read_cells(["01/02/2024"], day_first) == [datetime(2024, 2, 1)]
    assert read_cells(["01/31/2024"], day_first) == [LAST_OF_JANUARY]
    with pytest.raises(InputError, match="not written like the training file"):
        read_cells(["01/02/2024", "01/31/2024"], day_first)


def test_an_empty_line_in_a_single_column_is_a_missing_value():
    assert read("y\n1\n\n2\n") == {"y": [1, None, 2]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('Title\na,b,y\n"two\nlines",2,3\n\n4,5\n6,7,8\n', "line 6: '4,5' has 2 cells instead of 3"),
        ("a,b,y\n1,2,3\nSmith, J,5,\n6,7,8\n", "line 3: .* has 4 cells instead of 3"),
        ("a,y\n1,2,3\n4,5,6\n", "line 2: .* has 3 cells instead of 2"),
        ('a,y\n1,2\n3,"x\n4,5\n', "line 3: .* unclosed quote"),
        ('a,y\n1,"two\nlines"\n\n,\n2,b\nabc,c\n', "line 7: 'abc' in column 'a' is not a number"),
        ("a,y\n1,a\ninf,b\n", "line 3: 'inf' in column 'a' is infinite"),
        ("a,y\n2024-01-01,a\n2024-01-02,a\n2024-02-30,b\n", "line 4: .* is not a date"),
        ("a,y\n01/02/2024,a\n", "line 2: '01/02/2024' .* --dates day-first or --dates month-first"),
        ("a,y\n13/01/2024,a\n01/13/2024,a\n01/02/2024,a\n", "line 4: .* both conventions"),
        ('a,y\n"1,234",a\n', "--decimal point or --decimal comma"),
        ("a;y\n1.234;a\n", "--decimal point or --decimal comma"),
        ("a,a,y\n1,2,3\n", "2 columns named 'a'"),
        ("a,y\n", "no rows"),
        ("\n", "is empty"),
        (b"PK\x03\x04...", "workbook"),
        (b"PAR1\x15 cut short", "not a readable Parquet file"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
        (b"y\n\x81\x8d\xff\n", "--encoding"),
        (pa.table({"y": [[1, 2]]}), "column 'y' holds list"),
        pytest.param("c," * 20_000 + "y\n", "limit is 20,000", id="too wide"),
        pytest.param("a,y\n1,2\n3," + "x" * 2_100_000 + "\n4,5\n", "2,000,000 bytes", id="too long"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_after_unpacking(monkeypatch, pack):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        read(pack(b"y\n" * 1000))


def test_parquet_keeps_its_types():
    stored = {
        "code": pa.array(["12", None]).dictionary_encode(),
        "price": [Decimal("1.50"), None],
        "ratio": [0.5, float("nan")],
        "day": [date(2024, 1, 31), None],
        "moment": [LAST_OF_JANUARY.replace(tzinfo=UTC), None],
        "y": [True, None],
    }
    firsts = ["12", 1.5, 0.5, LAST_OF_JANUARY, LAST_OF_JANUARY, True]
    assert list(read(pa.table(stored)).values()) == [[first, None] for first in firsts]


def test_names_of_files_and_columns_are_only_text():
    Path("a1.csv").write_text("y\n2\n")
    assert read('"x""); --",y\n1,1\n', name="a[1].csv") == {'x"); --': [1], "y": [1]}
