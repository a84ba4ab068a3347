"""Bytes to text. charset-normalizer judges the encoding, from a sample, so that no file need fit in memory."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import IO

from charset_normalizer import from_bytes
from charset_normalizer.utils import iana_name

from ensemblage.cli.console import InputError, quoted, remark

# The candidates by preference, each with the most mess that its reading may have. A table has too little prose to
# tell more of them apart. Much Western text is also valid GBK, but of rare characters, which make a mess of 0.2.
_UNICODE = {"utf_32": inf, "utf_16": inf, "utf_16_le": 2.0, "utf_16_be": 2.0, "utf_8": inf}
_LEGACY = {"gb18030": 0.19, "cp1252": 1.5}  # They contain GBK and Latin-1.
_TITLES = {"gb18030": "GBK", "cp1252": "Windows-1252"}

_BLOCK_BYTES, _SAMPLE_BYTES, _JUDGED_BYTES = 1 << 20, 1 << 16, 512
_LONG_ASCII = re.compile(rb"[\x01-\x7f]{16,}")
_FOREIGN = re.compile(r"[^\0-\x7f]+")


def find_encoding(source: str, stream: IO[bytes], named: str | None) -> str:
    """Unicode goes before the `named` encoding, which may have been remembered from another file."""
    limits = _UNICODE | ({iana_name(named, strict=False): inf} if named else _LEGACY)
    # With "ascii" among the candidates, the library would stop at the first clean one.
    matches = from_bytes(_sample(stream), cp_isolation=[*limits], threshold=inf, preemptive_behaviour=False)
    readings = {name: match for match in matches for name in match.could_be_from_charset}
    for name, limit in limits.items():
        if name not in readings or readings[name].chaos > limit:
            continue
        text = str(readings[name])
        if name in ("utf_16_le", "utf_16_be") and not re.search("[\r\n]", text):
            continue  # Any bytes are UTF-16, but a table has lines.
        if name in _LEGACY and not named:
            remark(
                f"{source} is not UTF-8, so it is read as {_TITLES[name]}, with characters such as "
                f"{quoted(''.join(dict.fromkeys(''.join(_FOREIGN.findall(text)))), 8)}. "
                "If they are wrong, name its encoding with --encoding."
            )
        return name
    raise _undecodable(source, f"Unicode or {named}" if named else "Unicode, GBK or Windows-1252")


def worth_remembering(encoding: str | None) -> str | None:
    """A few rows may be too few to show GBK again. The others are found, or are the default."""
    return encoding if encoding == "gb18030" else None


@contextmanager
def decoded(source: str, stream: IO[bytes], encoding: str) -> Iterator[IO[str]]:
    """The stream as text, with each kind of line end as a line feed."""
    try:
        with io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf_8" else encoding) as text:
            yield text
    except UnicodeDecodeError as error:
        raise _undecodable(source, f"{encoding} throughout") from error


def _sample(stream: IO[bytes]) -> bytes:
    """The start of the file with its long runs of ASCII cut short: they say nothing, and would drown what does."""
    sample = b""
    while block := stream.read(_BLOCK_BYTES):
        if len(sample) > _SAMPLE_BYTES:
            # No character is cut in two: not by a block of UTF-16, and elsewhere not after a space, comma or line end.
            return sample if b"\0" in sample else sample.rstrip(bytes(range(0x30, 0x100)))
        # Bytes go in fours, which keeps UTF-16 and UTF-32 in step.
        sample = _LONG_ASCII.sub(lambda run: run[0][:6] + run[0][-6 - len(run[0]) % 4 :], sample + block)
    return sample * (1 + _JUDGED_BYTES // max(len(sample), 1))  # A few characters are too few to be judged.


def _undecodable(source: str, tried: str) -> InputError:
    return InputError(
        f"{source} is not Parquet, a workbook or text in {tried}. "
        "Save it as UTF-8, or name its encoding with --encoding, such as gbk, cp1251 or shift_jis."
    )
