"""A model file, and how a table must be read for the model in it."""

import ast
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from sklearn.base import is_classifier

from ensemblage.base.foreign import is_estimator
from ensemblage.cli.console import InputError, listed, quoted
from ensemblage.cli.forms import Form
from ensemblage.cli.notes import Notes, spelled
from ensemblage.cli.table import name_key
from ensemblage.columns.values import kind_of
from ensemblage.storage import ModelFileError, load_with_notes

_NEED_CATEGORY_TYPE = {"lightgbm", "xgboost"}


@dataclass(frozen=True)
class SavedModel:
    model: Any
    notes: Notes

    @classmethod
    def open(cls, path: Path, trust: Collection[str] = (), text: Collection[str] = ()) -> Self:
        """`trust` and `text` are the options of those names."""
        try:
            model, saved = load_with_notes(path, list(trust))
        except ModelFileError as error:
            raise InputError(re.sub(r"call load\(path, trusted=(\[.*\])\)", _as_options, str(error))) from error
        if not hasattr(model, "predict"):
            raise InputError(f"{path} holds a {type(model).__name__}, which makes no predictions.")
        if text and hasattr(model, "schema_"):
            raise InputError(f"--text does not apply, since {path} says how to read each column.")
        return cls(model, Notes.from_json(saved) or Notes(_forms_from_python(model, text)))

    @property
    def classes(self) -> np.ndarray | None:
        """None unless the model puts each row in one class."""
        return self.model.classes_ if is_classifier(self.model) and getattr(self.model, "n_outputs_", 1) == 1 else None

    @property
    def labels(self) -> list[str]:
        """The classes as the training file spelled them."""
        return spelled(self.model.classes_, self.notes.spellings)

    @property
    def target_form(self) -> Form:
        return self.notes.target_form or _form_of([0] if self.classes is None else self.classes.tolist())

    def frame(self, X: pa.Table) -> Any:
        """`X` as the kind of table that members from other libraries were fitted on."""
        if hasattr(self.model, "schema_"):
            return X
        if self._needs_category_type:
            columns = (own.dictionary_encode() if own.type == pa.string() else own for own in X.columns)
            X = pa.table(list(columns), X.column_names)
        fitted = self.model._fitted()
        library = getattr(getattr(fitted, "layout", fitted), "library", None)
        return nw.from_arrow(X, backend=library).to_native() if library else X

    @cached_property
    def _needs_category_type(self) -> bool:
        return any(type(part).__module__.partition(".")[0] in _NEED_CATEGORY_TYPE for part in _parts(self.model))


def _as_options(advice: re.Match[str]) -> str:
    return "pass " + " ".join(f"--trust {shlex.quote(name)}" for name in ast.literal_eval(advice[1]))


def _forms_from_python(model: Any, text: Collection[str]) -> dict[str, Form | None]:
    """As much as the model's schema tells or, if it has none, the schemas and encoders among its members."""
    if not hasattr(model, "feature_names_in_"):
        raise InputError("The model was fitted without column names, so no table can be matched to it.")
    names = model.feature_names_in_.tolist()
    if schema := getattr(model, "schema_", None):  # It matches text to levels of any type.
        return {name: _form_of_kind(kind) for name, kind in zip(names, schema.kinds, strict=True)}
    by_key = {name_key(name): name for name in names}
    if unknown := [name for name in text if name_key(name) not in by_key]:
        raise InputError(f"The model has no column {quoted(unknown[0])}. Its columns are {listed(names, 20)}.")
    known = {name if name in names else by_key[name_key(name)]: Form("text") for name in text}
    for part in _parts(model):
        known = dict(_forms_known_to(part)) | known
    return {name: known.get(name) for name in names}


def _forms_known_to(part: Any) -> Iterator[tuple[str, Form]]:
    for index, name in enumerate(getattr(part, "feature_names_in_", ())):
        if hasattr(part, "categories_"):
            yield name, _form_of(part.categories_[index].tolist())
        elif (schema := getattr(part, "schema_", None)) and (kind := schema.kinds[index]) != "empty":
            yield name, _form_of(schema.levels[index]) if kind == "category" else Form(kind)


def _parts(whole: Any) -> Iterator[Any]:
    """The estimators in an estimator or a list, outermost first, down to our tree models."""
    if isinstance(whole, list | tuple):
        for item in whole:
            yield from _parts(item)
    elif is_estimator(whole):
        yield whole
        if not hasattr(whole, "schema_"):
            yield from _parts([*(vars(whole) | {"estimators_": getattr(whole, "estimators_", ())}).values()])


def _form_of(levels: Iterable[Any]) -> Form:
    """Categories and classes need not be text."""
    kinds = {"boolean" if isinstance(level, bool) else kind_of(level) for level in levels} - {"empty"}
    return _form_of_kind(kinds.pop() if len(kinds) == 1 else "category")


def _form_of_kind(kind: str) -> Form:
    return Form("text" if kind == "category" else kind)
