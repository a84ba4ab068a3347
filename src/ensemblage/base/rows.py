"""Some rows of a dataclass whose fields hold an item for each row."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np


def keep_rows(whole: Any, rows: np.ndarray, by_row: Iterable[str], **others: Any) -> Any:
    """A copy with just these `rows` of the fields `by_row`, unless they are None, and with `others` as given."""
    taken = {name: values[rows] for name in by_row if (values := getattr(whole, name)) is not None}
    return replace(whole, **taken, **others)
