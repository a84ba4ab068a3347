"""What stacks for classes and for numbers share: fitting both levels, and the second learner's inputs."""

from collections.abc import Container, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from ensemblage.base import parameters as may_be
from ensemblage.base.classes import Classes
from ensemblage.base.foreign import Layout, is_estimator, kind_of_estimator
from ensemblage.meta.answers import OneRow, as_table
from ensemblage.meta.folds import CV, make_folds, times_tested
from ensemblage.meta.least_squares import LeastSquares
from ensemblage.meta.out_of_fold import Entry
from ensemblage.meta.panel import Panel, is_dropped
from ensemblage.meta.passthrough import beside, choose_passage
from ensemblage.meta.prefit import admit
from ensemblage.meta.problem import Problem
from ensemblage.meta.readings import Reading, choose_method
from ensemblage.meta.second_learner import default_second_learner


class Stacking(Panel):
    """The parameters of both stacks.

    estimators : (name, estimator) pairs. A member may be any library's, a pipeline, a `FrozenEstimator`, or "drop".
    final_estimator : the second learner. The default is least squares with no negative coefficient.
    cv : the number of folds, where None is 5; a splitter; a list of splits; or "prefit", for members that are already
        fitted on other rows. A row that is tested several times gets the mean, and one that never is, is left out.
    passthrough : whether the second learner also gets the columns of X.
    n_jobs : joblib's workers, which share all the fits of all the members.
    verbose : how much joblib says of its progress.

    After `fit`, `final_estimator_` is the second learner. `oof_predictions_` has the members' columns that it learned
    from, for the rows `oof_rows_` of X; "prefit" leaves neither.
    """

    final_estimator: Any
    cv: Any
    passthrough: bool
    verbose: int
    stack_method: str = "predict"
    _allowed: ClassVar = Panel._allowed | {
        "final_estimator": may_be.Allowed("an estimator", is_estimator) | may_be.NONE,
        "cv": CV | may_be.one_of("prefit"),
        "passthrough": may_be.BOOLEAN,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any) -> Self:
        """Fit the second learner on the members' out-of-fold answers, and the members on all rows."""
        kind, classify, is_prefit = kind_of_estimator(self), is_classifier(self), isinstance(self.cv, str)
        self._check_parameters([kind, "regressor"])
        if self.final_estimator is not None and kind_of_estimator(self.final_estimator) != kind:
            raise ValueError(f"final_estimator must be a {kind}. Got {self.final_estimator!r} instead.")
        routed = self._route_fit(sample_weight, fit_params)
        problem = Problem.read(X, y, sample_weight, groups, classify=classify, several=classify)
        if problem.y.ndim > 1 and not np.isin(problem.y, (0, 1)).all():
            raise ValueError("y has several columns, so it must hold only 0 and 1: a column for each label.")
        layout = Layout.learn(problem.X)
        members, problem = admit(self._active(), problem, layout, all_fitted=is_prefit)
        methods = [choose_method(name, member, self.stack_method) for name, member in members.items()]
        readings = _readings([*members.values()], methods, problem.classes)
        entries = {
            name: Entry(member, reading.answer, routed.get(name))
            for (name, member), reading in zip(members.items(), readings, strict=True)
        }
        fitted, found, rows = self._first_level(entries, problem)
        blocks = [reading.inputs(own) for reading, own in zip(readings, found, strict=True)]
        inputs, widths = np.hstack(blocks, dtype=np.float64), [block.shape[1] for block in blocks]
        second = problem.part(rows, inputs)
        passage = choose_passage(problem.X, layout) if self.passthrough else None
        if passage:
            names = self._output_names(widths, [*members]) + self._input_names(None, layout)
            second = problem.part(rows, beside(inputs, problem.table(None, rows, None), passage, lambda: names))
        final = second.fit(self._second_learner(readings, problem))
        self._adopt(self._in_place(fitted), layout, problem.classes, final, methods, widths, passage)
        if not is_prefit:
            self.oof_predictions_, self.oof_rows_ = inputs, second.given_rows
        return self

    def _to_fit(self) -> list[Any]:
        members = [] if isinstance(self.cv, str) else super()._to_fit()
        return members if self.final_estimator is None else [*members, self.final_estimator]

    def _first_level(self, entries: dict[str, Entry], problem: Problem) -> tuple[list[Any], list[Any], np.ndarray]:
        """The fitted members, their answers, and the rows that those are for."""
        if isinstance(self.cv, str):
            found = [entry.answer(entry.estimator, problem.X, problem.labels, None) for entry in entries.values()]
            return [entry.estimator for entry in entries.values()], found, np.arange(len(problem.y))
        folds = make_folds(self.cv, problem)
        outcomes = list(self._cross_fit(entries, problem, folds, int(self.verbose)))
        rows = np.flatnonzero(times_tested(folds, len(problem.y)))
        return [outcome.whole for outcome in outcomes], [outcome.answers for outcome in outcomes], rows

    def _second_learner(self, readings: list[Reading], problem: Problem) -> Any:
        if self.final_estimator is not None:
            return self.final_estimator
        classify, several = bool(problem.classes), problem.y.ndim > 1
        plain = not classify or all(reading.is_shares and not reading.log for reading in readings)
        return default_second_learner(classify=classify, plain=plain, several=several, with_X=self.passthrough)

    def _adopt(
        self,
        members: list[Any],
        layout: Layout,
        classes: Classes | None,
        final: Any,
        methods: Sequence[str] = (),
        widths: Sequence[int] = (),
        passage: str | None = None,
        names: Any = None,
    ) -> Self:
        """Become fitted with a member, or "drop", for each of `estimators`, and a fitted second learner.

        By default, the members are read by `stack_method`, and each gives as many columns as `second_inputs` makes.
        """
        active = [member for member in members if not is_dropped(member)]
        methods = methods or [choose_method(type(member).__name__, member, self.stack_method) for member in active]
        self._seat(members, layout, classes, names)
        self.final_estimator_, self.stack_method_ = final, list(methods)
        self._widths = list(widths or [classes.width if classes else 1] * len(active))
        self._readings, self._passage = _readings(active, methods, classes), passage
        self._owners = np.repeat(np.arange(len(active)), self._widths)
        return self

    def _heeded(self) -> Container[int]:
        """The members whose answers can change the second learner's."""
        if isinstance(self.final_estimator_, LeastSquares) and not self._passage:
            return set(self._owners[self.final_estimator_._slopes.indices].tolist())
        return range(len(self._widths))

    def _inputs(self, table: Any, *, all_members: bool = False) -> Any:
        """The second learner's table. Unless `all_members`, those that it gives no weight are not asked."""
        inputs, first, heeded = np.zeros((table.shape[0], len(self._owners))), 0, self._heeded()
        for index, (reading, width) in enumerate(zip(self._readings, self._widths, strict=True)):
            if all_members or index in heeded:
                inputs[:, first : first + width] = reading.inputs(self._ask(index, reading.answer, table))
            first += width
        return beside(inputs, as_table(table), self._passage, self.get_feature_names_out) if self._passage else inputs

    def _inputs_of_one(self, record: Any) -> Any:
        inputs = self._inputs(self._read_one(record))
        return inputs if self._passage else OneRow(inputs[0], Layout(None, None))

    def transform(self, X: Any) -> Any:
        """The second learner's table: the members' columns, and then with `passthrough` those of `X`."""
        inputs = self._inputs(self._read(X), all_members=True)
        return inputs.asformat(X.format) if sparse.issparse(inputs) else inputs

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        own = self._input_names(input_features)
        return np.array(self._output_names(self._widths) + (own if self._passage else []), object)

    def _predict(self, X: Any, params: dict[str, Any]) -> Any:
        inputs = self._inputs(self._read(X))
        if params and get_config()["enable_metadata_routing"]:
            params = process_routing(self, "predict", **params)["final_estimator_"]["predict"]
        return self.final_estimator_.predict(inputs, **params)

    def get_metadata_routing(self) -> MetadataRouter:
        final = getattr(self, "final_estimator_", self.final_estimator)
        mapping = MethodMapping().add(caller="predict", callee="predict")
        return super().get_metadata_routing().add(final_estimator_=final, method_mapping=mapping)


def _readings(members: Sequence[Any], methods: Sequence[str], classes: Classes | None) -> list[Reading]:
    n_outputs = len(classes.labels) if classes else None
    return [Reading.of(member, method, n_outputs) for member, method in zip(members, methods, strict=True)]
