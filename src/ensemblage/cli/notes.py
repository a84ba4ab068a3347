"""What fit leaves in the model file, so that predict reads a table the same way."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from ensemblage.cli.console import InputError
from ensemblage.cli.forms import Form

_KEY = "command_line"
_KIND_IN_FILES = {"category": "text", "duration": "number"}


@dataclass(frozen=True)
class Notes:
    forms: dict[str, Form]  # The model's columns, in its order.
    complete: list[str] = field(default_factory=list)  # Those that had no missing value.
    spellings: dict[str, str] = field(default_factory=dict)  # As in `Target`.
    missing: list[str] = field(default_factory=list)  # As in `Hints`.
    encoding: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {_KEY: asdict(self)}

    @classmethod
    def recall(cls, model: Any, saved: dict[str, Any] | None) -> Self:
        """The notes as saved or, for a model that was saved from Python, as much as its schema tells."""
        if ours := (saved or {}).get(_KEY):
            return cls(**ours | {"forms": {name: Form(*form) for name, form in ours["forms"].items()}})
        if (schema := getattr(model, "schema_", None)) is None:
            raise InputError("The model's members read tables in their own way, so it predicts only from Python.")
        if schema.names is None:
            raise InputError("The model was fitted without column names, so no table can be matched to it.")
        kinds = (_KIND_IN_FILES.get(kind, kind) for kind in schema.kinds)
        return cls(dict(zip(schema.names, map(Form, kinds), strict=True)))
