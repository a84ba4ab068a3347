"""The record of a fitted classifier by output codes."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.engine.packing import require
from ensemblage.meta.code_books import distances
from ensemblage.meta.codes import SIDES
from ensemblage.storage.bagging import describe_members, rebuild_members
from ensemblage.storage.parts import Record


def describe(model: Any) -> Record:
    return describe_members(model._fitted()) | {"book": model._book}


def rebuild(model: Any, classes: Classes, record: Record) -> None:
    members, book = rebuild_members(model, SIDES, record), record["book"]
    require(len(classes.labels) == 1, "there are several outputs")
    require(book.dtype == np.int8 and book.shape == (classes.count, len(members.identities)), "code words are missing")
    require(np.isin(book, (-1, 0, 1)).all() and book.any(axis=1).all(), "a code word is impossible")
    require(distances(book).min() > 0, "the code book is impossible")
    model._adopt_code(members, classes, book)
