"""How people write numbers, dates, times and truth values.

Each reader maps an array of text to an array of values, with null for what it cannot read.
"""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

TYPES = {
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.timestamp("us"),
    "time": pa.time64("us"),
    "duration": pa.duration("us"),  # Never inferred: only a model from Python has it.
    "text": pa.string(),
}

# These are missing anywhere. The words below may be real categories, so in text they are kept.
BLANKS = ["", "?", "n/a", "#n/a", "<na>", "\\n"]
MISSING_WORDS = ["na", "n.a.", "nan", "-nan", "nat", "none", "null", "-", "--", "\N{EN DASH}", "."]

UNIT = re.compile(r"[-+(]?([$€£¥₹]) ?[-\d.,' ]+\)?|[-+]?[\d.,' ]*\d(?: ?([%$€£¥₹])| ([^\W\d][^\s\d]*|°[CF]))")
# What a person takes for a number, such as <5, 3+ or 12 kg. Ranges, dates and names with digits are not.
NUMBER_LIKE = r"^[-+\x{2212}(<>=~≈≤≥'$€£¥₹ ]*[.,]?\p{Nd}[\p{Nd}.,' \x{A0}\x{202F}]*([eE][-+]?\d+)?[^\p{Nd}]{0,4}$"

_CLOCK = r"(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)? ?([AaPp][Mm])? ?(Z|UTC|[-+]\d\d(?::?\d\d)?)?"
_TIME = re.compile(_CLOCK)
_DATE = re.compile(
    r"(\d{4}|\d\d?|[A-Za-z]{3,9})[-/. ]+(\d\d?|[A-Za-z]{3,9})[-/., ]+(\d{4}|\d\d?)" + f"(?:(?:T|,? +)({_CLOCK}))?"
)
_DURATION = re.compile(r"(?:(-?\d{1,6}) days?,? ?\+?)?(?:(\d{1,6}):(\d\d):)?(\d{1,11}(?:\.\d+)?)?")
_HALF_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, None)}


def in_half_width(text: str) -> str:
    """With ASCII for the wide digits and signs of East Asian keyboards. NFKC would also make 102 of 10²."""
    return text.translate(_HALF_WIDTH)


def read_numbers(texts: pa.Array, decimal: str, thousands: str) -> pa.Array:
    for pattern, plain in [("\N{MINUS SIGN}", "-"), (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")]:
        texts = pc.replace_substring_regex(texts, pattern, plain)
    group = f"[{thousands}' \u2019\u00a0\u202f]"  # Also a curly apostrophe and no-break spaces.
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    shape = rf"(?i)^[-+]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf|infinity)$"
    texts = pc.if_else(pc.match_substring_regex(texts, shape), texts, None)
    return pc.replace_substring(pc.replace_substring_regex(texts, group, ""), decimal, ".").cast(pa.float64())


def strip_unit(texts: pa.Array, unit: str) -> pa.Array:
    bare = pc.replace_substring_regex(texts, rf" ?\Q{unit}\E ?", "", max_replacements=1)
    # Among dollars a bare 15 is $15, but among percentages 0.15 could be 0.15% or 15%.
    return pc.if_else(pc.ends_with(texts, "%"), bare, None) if unit == "%" else bare


def read_booleans(texts: pa.Array) -> pa.Array:
    return pa.array([False, True]).take(pc.index_in(pc.utf8_lower(texts), pa.array(["false", "true"])))


def read_times(texts: pa.Array) -> pa.Array:
    # 18.00.00 is a time, but 18.00 is a number.
    return _read_each(texts, r"(\d\d?:|\d\d\.\d\d\.)\d\d.*", _parse_time, TYPES["time"])


def read_durations(texts: pa.Array) -> pa.Array:
    """As Python and pandas write them, such as 2 days 03:00:00, or as seconds."""
    return _read_each(texts, _DURATION.pattern, _parse_microseconds, pa.int64()).cast(TYPES["duration"])


def read_dates(texts: pa.Array, day_first: bool) -> pa.Array:
    texts = pc.replace_substring_regex(texts, r"^(\d{4})年 ?(\d\d?)月 ?(\d\d?)日", r"\1-\2-\3")
    return _read_each(texts, _DATE.pattern, partial(_parse_date, day_first=day_first), TYPES["date"])


# For each kind, its conventions and their readers. Where there are two, some texts read both ways.
READERS: dict[str, dict[str, Callable[[pa.Array], pa.Array]]] = {
    "number": {
        "point": partial(read_numbers, decimal=".", thousands=","),
        "comma": partial(read_numbers, decimal=",", thousands="."),
    },
    "boolean": {"": read_booleans},
    "date": {
        "day-first": partial(read_dates, day_first=True),
        "month-first": partial(read_dates, day_first=False),
    },
    "time": {"": read_times},
    "duration": {"": read_durations},
}


def _read_each(texts: pa.Array, shape: str, parse: Callable[[str], object], dtype: pa.DataType) -> pa.Array:
    def attempt(text: str) -> object:
        try:
            return parse(text)
        except ValueError:
            return None

    likely = pc.match_substring_regex(texts, f"^(?:{shape})$").fill_null(False)
    values = pa.array([attempt(text) for text in texts.filter(likely).to_pylist()], dtype)
    return pc.replace_with_mask(pa.nulls(len(texts), dtype), likely, values)


def _groups(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    if match := pattern.fullmatch(text):
        return match.groups("")
    raise ValueError(text)


def _parse_time(text: str) -> time:
    hour, minute, second, fraction, half, zone = _groups(_TIME, text)
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return time.fromisoformat(f"{hours:02}:{minute}:{second or '00'}.{fraction or 0}{zone.replace('UTC', 'Z')}")


def _parse_microseconds(text: str) -> int:
    days, hours, minutes, seconds = (float(part or 0) for part in _groups(_DURATION, text))
    return timedelta(days, seconds, hours=hours, minutes=minutes) // timedelta.resolution


def _parse_date(text: str, day_first: bool) -> datetime:
    """The moment in UTC, where a time without a zone is taken to be."""
    try:
        moment = datetime.fromisoformat(text)  # The usual case, and twenty times as fast.
    except ValueError:
        first, second, third, clock, *_ = _groups(_DATE, text)
        if first.isdigit() and len(first) == 4:
            year, month, day = first, second, third
        elif second.isalpha() or (day_first and first.isdigit()):
            day, month, year = first, second, third
        else:
            month, day, year = first, second, third
        if len(year) == 2:
            year = ("19" if year >= "69" else "20") + year
        elif len(year) != 4:  # A version number, such as 1.2.3.
            raise
        day_of_year = date(int(year), _MONTHS.get(month.lower()) or int(month), int(day))
        moment = datetime.combine(day_of_year, _parse_time(clock) if clock else time())
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
