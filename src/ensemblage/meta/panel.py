"""What voting and stacking share: a list of named members of any kinds, as parameters and once fitted."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin
from sklearn.utils import Bunch, estimator_html_repr, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from ensemblage.base import parameters as may_be
from ensemblage.base.classes import Classes
from ensemblage.base.fitted import require_fitted, start_afresh
from ensemblage.base.foreign import Layout, is_estimator, kind_of_estimator, refuse_unrouted
from ensemblage.meta.answers import OneRow
from ensemblage.meta.folds import Fold
from ensemblage.meta.out_of_fold import Entry, Outcome, cross_fit
from ensemblage.meta.problem import Problem, require_weights

Answer = Callable[..., np.ndarray]  # As those in `answers`.


def is_dropped(member: Any) -> bool:
    return isinstance(member, str) and member == "drop"


def _are_pairs(items: Any) -> bool:
    return isinstance(items, list | tuple) and all(
        isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str) for item in items
    )


def _reads_records(member: Any, layout: Layout) -> bool:
    """Whether it takes a record as the ensemble does. A member that was fitted elsewhere may have other columns."""
    if not hasattr(member, "predict_one") or layout.schema is None:
        return False
    names: list[Any] = [getattr(member, "feature_names_in_", None), layout.schema.feature_names]
    return getattr(member, "n_features_in_", None) == layout.schema.n_columns and np.array_equal(*names)


class Panel(TransformerMixin, MetaEstimatorMixin, BaseEstimator):
    estimators: Any
    n_jobs: int | None
    _classes: Any
    _allowed: ClassVar[dict[str, may_be.Allowed]] = {
        "estimators": may_be.Allowed("a list of (name, estimator) pairs", lambda it: _are_pairs(it) and len(it) > 0),
        "n_jobs": may_be.N_JOBS,
        "verbose": may_be.BOOLEAN | may_be.integer(0),
    }

    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}  # They shape the folds.

    @property
    def named_estimators(self) -> Bunch:
        return Bunch(**dict(self.estimators))

    def _pairs(self) -> list[Any]:
        """None if the parameter is malformed, which is for `fit` to report."""
        return list(self.estimators) if _are_pairs(self.estimators) else []

    def _active(self) -> dict[str, Any]:
        return {name: member for name, member in self._pairs() if not is_dropped(member)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also each member by its name, and its parameters as `name__parameter`."""
        params = super().get_params(deep)
        for name, member in self._pairs() if deep else ():
            params.setdefault(name, member)
            if is_estimator(member) and hasattr(member, "get_params"):
                params |= {f"{name}__{key}": value for key, value in member.get_params(deep=True).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """`name=estimator` replaces a member, `name="drop"` leaves it out, and `name__parameter=value` changes it."""
        self.estimators = params.pop("estimators", self.estimators)
        if any(name in params for name, _ in self._pairs()):
            self.estimators = [(name, params.pop(name, member)) for name, member in self.estimators]
        return super().set_params(**params)

    def _check_parameters(self, kinds: Sequence[str]) -> None:
        """`kinds` are those of estimator that a member may be."""
        may_be.check_parameters(self, self._allowed)
        for name, count in Counter(name for name, _ in self.estimators).items():
            if count > 1 or "__" in name or name in self.get_params(deep=False):
                rule = f"Names must differ, hold no '__', and not be parameters of {type(self).__name__}."
                raise ValueError(f"estimators cannot have a member named {name!r}. {rule}")
        if not self._active():
            raise ValueError("Every one of the estimators is 'drop'; at least one must stay.")
        for name, member in self._active().items():
            if not is_estimator(member) or kind_of_estimator(member) not in kinds:
                raise ValueError(f"The member {name!r} in estimators must be a {kinds[0]} or 'drop'. Got {member!r}.")

    def get_metadata_routing(self) -> MetadataRouter:
        router = MetadataRouter(owner=self).add_self_request(self)
        for name, member in self._active().items():
            router.add(**{name: member}, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        return router

    def _to_fit(self) -> list[Any]:
        return [*self._active().values()]

    def _route_fit(self, sample_weight: Any, params: dict[str, Any]) -> dict[str, Any]:
        """Each member's keywords by its name, if metadata routing is on. Otherwise, all must take any weights."""
        refuse_unrouted(self, "fit", params)
        if not get_config()["enable_metadata_routing"]:
            for estimator in () if sample_weight is None else self._to_fit():
                require_weights(estimator)
            return {}
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        routed = process_routing(self, "fit", **weights, **params)
        return {name: dict(routed[name]["fit"]) for name in self._active()}

    def _cross_fit(
        self, entries: dict[str, Entry], problem: Problem, folds: list[Fold], verbose: int = 0
    ) -> Iterator[Outcome]:
        outcomes = cross_fit(
            [*entries.values()], problem, folds, keep=False, refit=True, n_jobs=self.n_jobs, verbose=verbose
        )
        for name, outcome in zip(entries, outcomes, strict=True):
            if outcome.error:
                outcome.error.add_note(f"This came from the member {name!r} of {type(self).__name__}.")
                raise outcome.error
            yield outcome

    def _in_place(self, items: Sequence[Any], spare: Any = "drop") -> list[Any]:
        """From one item for each member that is not dropped, to one for each of `estimators`."""
        own = iter(items)
        return [spare if is_dropped(member) else next(own) for _, member in self.estimators]

    def _seat(self, members: Sequence[Any], layout: Layout, classes: Classes | None, names: Any = None) -> None:
        """Become fitted with these, forgetting any earlier fit. `names` are by default those in `estimators`."""
        named = dict(zip(names or (name for name, _ in self.estimators), members, strict=True))
        start_afresh(self, layout.schema, classes)
        self._layout, self._labels = layout, classes.labels[0] if classes else None
        self.named_estimators_ = Bunch(**named)
        self.estimators_ = [member for member in members if not is_dropped(member)]
        self._takes_records = [_reads_records(member, layout) for member in self.estimators_]

    def _fitted(self) -> Layout:
        require_fitted(self, "_layout")
        return self._layout

    def __sklearn_is_fitted__(self) -> bool:
        return "_layout" in vars(self)

    def _read(self, X: Any) -> Any:
        return self._fitted().match(X, type(self).__name__)

    def _read_one(self, record: Any) -> OneRow:
        return OneRow(record, self._fitted())

    def _ask(self, index: int, answer: Answer, table: Any) -> np.ndarray:
        """The answers of one of `estimators_`."""
        if type(table) is OneRow and not self._takes_records[index]:
            table = table.table
        return answer(self.estimators_[index], table, self._labels, None)

    def _output_names(self, widths: Sequence[int], names: Sequence[str] = ()) -> list[str]:
        """For members that give this many columns each. They are by default the fitted ones."""
        names = names or [name for name, member in dict.items(self.named_estimators_) if not is_dropped(member)]
        return [
            f"{type(self).__name__.lower()}_{name}{column if width > 1 else ''}"
            for name, width in zip(names, widths, strict=True)
            for column in range(width)
        ]

    def _input_names(self, given: Any, layout: Layout | None = None) -> list[str]:
        schema = (layout or self._fitted()).schema
        known, count = (schema.feature_names, schema.n_columns) if schema else (None, 1)
        if given is None:
            return [f"x{column}" for column in range(count)] if known is None else list(known)
        if known is not None and not np.array_equal(known, given):
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(given) != count:
            raise ValueError(f"input_features should have length equal to the {count} columns of X. Got {len(given)}.")
        return list(given)

    def _repr_html_(self) -> str:
        """scikit-learn draws the estimators among an object's shallow parameters, so a stand-in lists the members."""
        params, text = self.get_params(deep=False) | self._active(), repr(self)
        methods = {"get_params": lambda _, deep=True: params, "__repr__": lambda _: text}
        methods |= {name: getattr(self, name) for name in ("fit", "__sklearn_tags__", "__sklearn_is_fitted__")}
        return estimator_html_repr(type(type(self).__name__, (), methods)())

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        drawing = {"text/html": self._repr_html_()} if get_config()["display"] == "diagram" else {}
        return {"text/plain": repr(self)} | drawing

    def __sklearn_tags__(self) -> Any:
        tags, members = super().__sklearn_tags__(), self._active().values()
        inputs = [get_tags(member).input_tags for member in members if isinstance(member, BaseEstimator)]
        for name in ("allow_nan", "sparse", "string", "pairwise") if inputs else ():
            setattr(tags.input_tags, name, all(getattr(own, name) for own in inputs))
        tags.input_tags.positive_only = any(own.positive_only for own in inputs)
        tags.transformer_tags.preserves_dtype = []
        return tags
