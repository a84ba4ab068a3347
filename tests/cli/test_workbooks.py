from datetime import date, datetime, time
from pathlib import Path

import pytest
from openpyxl import Workbook

from ensemblage.cli.files import read_table
from ensemblage.cli.forms import read_columns
from ensemblage.cli.options import Hints

HEADER = ["编号", "size", "day", "paid", "y"]
ROWS = [[f"00{n % 3}", 1.125 + n, date(2024, 1, n + 1), n % 2 == 0, n // 6] for n in range(12)]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *ROWS])


def save_book(hidden=(), **sheets):
    book = Workbook()  # Its first sheet stays empty.
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")


def read_cells(cells, **hints):
    save_book(data=[["x", "y"], *([cell, "a"] for cell in cells)])
    return read_columns(read_table(Path("book.xlsx"), ["y"]), {"x": None}, Hints(**hints))["x"].values.to_pylist()


SAVED_AS = {
    "clean": [HEADER, *ROWS],
    "titles": [[], ["Sales"], ["Exported", datetime(2024, 3, 1)], [], HEADER, *ROWS],
    "empty rows and columns": [[None, *row[:2], None, *row[2:]] for row in [[], HEADER, *ROWS[:5], [], *ROWS[5:]]],
    "repeated header": [HEADER, *ROWS[:5], HEADER, *ROWS[5:]],
    "some cells as text": [HEADER, *ROWS[:5], *([f" {cell}" for cell in row] for row in ROWS[5:])],
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_workbook_gives_what_the_clean_file_gives(run, way):
    run("fit clean.csv --target y --trees 5", clean=CLEAN)
    save_book(data=SAVED_AS[way])
    run("fit book.xlsx --target y --trees 5")
    expected = run("predict clean.ens clean.csv").out
    assert run("predict clean.ens book.xlsx").out == run("predict book.ens clean.csv").out == expected


def test_real_numbers_have_no_convention():
    assert read_cells([1.234, "2,5", "1.000"]) == [1.234, 2.5, 1000]
    assert read_cells([1.234, 1e-7, 1e20], decimal="comma") == [1.234, 1e-7, 1e20]
    with pytest.raises(ValueError, match=r"row 3: '1,234' .* --decimal"):
        read_cells([1.5, "1,234"])


def test_dates_and_times():
    moments = [datetime(2024, 1, 2, 3, 4), datetime(2024, 2, 1)]
    assert read_cells(moments, dates="day-first") == moments
    assert read_cells([time(18, 30)]) == [time(18, 30)]


def test_error_cells_are_missing_and_counted(capsys):
    assert read_cells([1, "#DIV/0!", "#REF!", 2]) == [1, None, None, 2]
    assert "2 error cells in column 'x', such as #DIV/0!" in capsys.readouterr().err


def test_a_stray_word_is_cited_by_the_sheet_s_row(run):
    save_book(data=[[], [], ["Title"], HEADER, *ROWS[:2], [], ["001", "big", *ROWS[0][2:]], *ROWS])
    assert "row 8: 'big' in column 'size'" in run("fit book.xlsx --target y", 1).err


def test_several_sheets_with_data_need_a_choice(run):
    save_book(old=[HEADER, *ROWS[3:]], new=[HEADER, *ROWS])
    assert "'old', 'new'. Name one with --sheet" in run("fit book.xlsx --target y", 1).err
    assert "no sheet 'neu'" in run("anomalies book.xlsx --sheet neu", 1).err
    assert "9 rows" in run("fit book.xlsx --target y --model tree --sheet OLD").out
    assert len(run("predict book.ens book.xlsx --sheet new").rows) == 12
    save_book(hidden=["old"], old=[HEADER, *ROWS[3:]], new=[HEADER, *ROWS])
    assert len(run("predict book.ens book.xlsx").rows) == 12


def test_a_sheet_of_notes_is_no_table(run):
    save_book(notes=[["Exported in May"], ["by the shop"]], data=[HEADER, *ROWS])
    assert "only the sheet 'data'" in run("fit book.xlsx --target y --model tree").err


def test_refusals(run):
    assert "--sheet does not apply" in run("fit clean.csv --target y --sheet a", 1, clean=CLEAN).err
    save_book()
    assert "no visible sheet with data" in run("fit book.xlsx --target y", 1).err
    save_book(data=[HEADER])
    assert "no rows" in run("fit book.xlsx --target y", 1).err
    Path("book.xlsx").write_bytes(Path("book.xlsx").read_bytes()[:-99])
    assert "not a readable workbook" in run("fit book.xlsx --target y", 1).err
