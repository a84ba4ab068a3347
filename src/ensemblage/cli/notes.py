"""What fit leaves in the model file, so that predict reads a table the same way and a report can say how."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from ensemblage.cli.forms import Form
from ensemblage.cli.options import Hints

_KEY = "command_line"
_BESIDE_KEY = ("target", "target_form", "readings", "digest")  # For any reader, and absent from older files.


@dataclass(frozen=True)
class Notes:
    forms: Mapping[str, Form | None]  # The model's columns, in its order. None where only a table can tell.
    complete: list[str] = field(default_factory=list)  # Those that had no missing value.
    spellings: dict[str, str] = field(default_factory=dict)  # As in `Target`.
    missing: list[str] = field(default_factory=list)  # As in `Hints`.
    encoding: str | None = None
    target: str | None = None
    target_form: Form | None = None
    readings: dict[str, str] = field(default_factory=dict)  # For each column of the training file, in words.
    digest: int | None = None  # Of the rows that were learned from.

    def to_json(self) -> dict[str, Any]:
        ours = asdict(self)
        return {key: ours.pop(key) for key in _BESIDE_KEY} | {_KEY: ours}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self | None:
        """None for a model that was saved from Python."""
        if not (ours := saved.get(_KEY)):
            return None
        ours = ours | {key: saved[key] for key in _BESIDE_KEY if key in saved}
        forms = {name: Form(*form) for name, form in ours["forms"].items()}
        return cls(**ours | {"forms": forms, "target_form": (form := ours.get("target_form")) and Form(*form)})

    def complete_hints(self, hints: Hints) -> Hints:
        return replace(hints, encoding=hints.encoding or self.encoding, missing=(*self.missing, *hints.missing))


def spelled(labels: Iterable[object], spellings: dict[str, str]) -> list[str]:
    return [spellings.get(str(label), str(label)) for label in labels]
