"""The arguments and options that commands share."""

import codecs
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ensemblage.cli.console import InputError, quoted
from ensemblage.cli.options import DateOrder, DecimalMark, Hints

TablePath = Annotated[Path, Argument(metavar="TABLE", help="A CSV, TSV, Parquet or xlsx file.")]
Results = Annotated[Path | None, Option(metavar="FILE", help="A .csv or .parquet file to write.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Fixes all random choices.")]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave it out. Repeatable.")]
Text = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Read it as categories, however it looks. Repeatable.")
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text that is not Unicode, such as gbk or cp1251.")]
Decimal = Annotated[DecimalMark | None, Option(help="The decimal mark, for numbers such as 1,234.")]
Dates = Annotated[DateOrder | None, Option(help="The order of dates such as 01/02/2024.")]
Missing = Annotated[list[str] | None, Option(metavar="VALUE", help="Another spelling of no value. Repeatable.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet to read, if a workbook has several.")]
Keep = Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy it into the results, as an id. Repeatable.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler. TABLE may then be a folder of Parquet files.")
]
Json = Annotated[bool, Option("--json", help="Print the account as one JSON object.")]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file that fit or ensemblage.save wrote.")]
Trust = Annotated[
    list[str] | None, Option(metavar="TYPE", help="Another library's type that the model file may build. Repeatable.")
]


def examples(*commands: str) -> str:
    """For the end of a command's help. The backspace keeps the lines from being wrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  ensemblage {command}" for command in commands)


def read_hints(
    encoding: str | None, decimal: str | None, dates: str | None, missing: list[str] | None, sheet: str | None
) -> Hints:
    try:
        encoding = encoding and codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"--encoding {quoted(str(encoding))} is unknown. Try one such as cp1251.") from None
    return Hints(encoding, decimal, dates, tuple(marker.strip() for marker in missing or ()), sheet)
