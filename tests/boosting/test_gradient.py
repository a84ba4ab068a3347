"""What the parameters and attributes of the gradient boosters do."""

import copy

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from catalogue import answers, mixed, numbers, target
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor

import ensemblage
from ensemblage import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from ensemblage.base.tree_view import TreeView
from ensemblage.storage import container, records

HISTOGRAM = [HistGradientBoostingClassifier, HistGradientBoostingRegressor]
CLASSIC = [GradientBoostingClassifier, GradientBoostingRegressor]
BOOSTERS = HISTOGRAM + CLASSIC


def with_rounds(model, n_rounds):
    return model.set_params(**{model._rounds_parameter: n_rounds})


def stopping(kind, **options):
    switch = {"early_stopping": True} if kind in HISTOGRAM else {}
    return with_rounds(kind(n_iter_no_change=3, learning_rate=0.5, random_state=0, **switch, **options), 500)


def paths_of(model):
    """The set of columns on the way to each leaf."""
    table = model._fitted().table
    for index in range(table.n_trees):
        tree, pending = (
            TreeView(table.trees(index, index + 1), model.schema_, None),
            [(0, set())],
        )
        for node, columns in pending:
            if tree.children_left[node] < 0:
                yield frozenset(columns)
            else:
                pending += [(tree.children_left[node] + side, {*columns, int(tree.feature[node])}) for side in (0, 1)]


class TestAgainstScikitLearn:
    """With few distinct values and no ties between splits, both libraries should grow the same trees."""

    @pytest.fixture
    def table(self):
        X, signal = numbers(400)
        return (X * 8).round(), signal, np.random.default_rng(0).uniform(0.5, 2, 400)

    @pytest.mark.parametrize(
        "options",
        [
            {},
            {"max_leaf_nodes": 6, "max_depth": None},
            {"min_samples_leaf": 0.1, "min_samples_split": 150},
            {"min_weight_fraction_leaf": 0.2},
            {"min_impurity_decrease": 0.03},
            {"ccp_alpha": 0.03},
            {"init": "zero"},
            {"init": LinearRegression()},
        ],
    )
    def test_classic_regression(self, table, options):
        options = {"min_samples_leaf": 5, **options}  # Many columns can cut off the same one or two rows.
        ours = GradientBoostingRegressor(n_estimators=8, **options).fit(*table)
        theirs = sklearn.ensemble.GradientBoostingRegressor(n_estimators=8, **options).fit(*table)
        assert_allclose(ours.predict(table[0]), theirs.predict(table[0]), atol=1e-5)  # Theirs gives init float32.
        assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-6)
        assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-4)
        assert_allclose(ours[3][0].tree_.impurity[0], theirs[3][0].tree_.impurity[0], rtol=1e-4)

    @pytest.mark.parametrize(("loss", "n_classes"), [("log_loss", 2), ("exponential", 2), ("log_loss", 3)])
    @pytest.mark.parametrize("init", [None, GaussianNB()])
    def test_classic_classification(self, table, loss, n_classes, init):
        X, y, weights = table[0], target(GradientBoostingClassifier(), table[1] ** 2, n_classes)[::-1], table[2]
        y[:60] = "b"  # So that the heaviest class is not the first.
        options = {"loss": loss, "n_estimators": 5, "min_samples_leaf": 10, "init": init}
        ours = GradientBoostingClassifier(**options).fit(X, y, weights)
        theirs = sklearn.ensemble.GradientBoostingClassifier(**options).fit(X, y, weights)
        for method in ("decision_function", "predict_proba"):
            assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-5)
        assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-6)
        assert_allclose(ours.init_.predict_proba(X), theirs.init_.predict_proba(X), atol=1e-5)
        assert ours.apply(X).shape == theirs.apply(X).shape
        for our_tree, their_tree in zip(ours.estimators_.flat, theirs.estimators_.flat, strict=True):
            assert_allclose(our_tree.predict(X), their_tree.predict(X), atol=1e-4)

    @pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
    @pytest.mark.parametrize("options", [{"l2_regularization": 3.0}, {"interaction_cst": [[0], [1, 2]]}])
    def test_histogram_regression(self, table, loss, options):
        X, y, weights = table[0], np.exp(table[1] / 3) * 7, table[2]
        options = {"loss": loss, "max_iter": 5, "early_stopping": True, "validation_fraction": None, **options}
        ours = HistGradientBoostingRegressor(max_leaf_nodes=6, **options).fit(X, y, weights)
        theirs = sklearn.ensemble.HistGradientBoostingRegressor(max_leaf_nodes=6, **options).fit(X, y, weights)
        assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-5)
        assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-5)


class TestRobustLosses:
    y = np.array([1.0, 2, 4, 9, 100, 10, 20, 30, 40, 1000])
    X = np.repeat([[0], [1]], 5, axis=0)

    @pytest.mark.parametrize(
        ("options", "expected"),
        [
            ({"loss": "absolute_error"}, [4, 30]),
            ({"loss": "quantile", "alpha": 0.8}, [54.5, 520]),
            # The median is 15, so half of the residuals are within 13.5. Each leaf adds its mean clipped residual.
            ({"loss": "huber", "alpha": 0.5}, [4 + (-3 - 2 + 5 + 13.5) / 5, 30 + (-13.5 - 10 + 10 + 13.5) / 5]),
        ],
    )
    def test_worked_leaves(self, options, expected):
        weights = np.ones(10) if options["loss"] != "quantile" else np.repeat([1, 1.01], 5)
        y = self.y if options["loss"] != "quantile" else self.y + 1000 * self.X[:, 0]
        model = GradientBoostingRegressor(n_estimators=1, learning_rate=1, **options).fit(self.X, y, weights)
        assert_allclose(model.predict([[0], [1]]), expected + (y - self.y)[[0, -1]])

    @pytest.mark.parametrize("level", [0.1, 0.9])
    def test_quantiles_cover_their_share(self, level):
        (X, y), (new, new_y) = numbers(4000), numbers(4000, seed=1)
        model = HistGradientBoostingRegressor("quantile", quantile=level, max_leaf_nodes=8).fit(X, y)
        assert np.mean(new_y <= model.predict(new)) == pytest.approx(level, abs=0.04)

    @pytest.mark.parametrize("loss", ["absolute_error", "huber"])
    def test_outliers_do_little_harm(self, loss):
        (X, y), (new, new_y) = numbers(2000), numbers(seed=1)
        y[::40] = 1e9
        assert HistGradientBoostingRegressor(loss).fit(X, y).score(new, new_y) > 0.8

    @pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma"])
    @pytest.mark.parametrize("scale", [1e-150, 0.37, 1e150])
    def test_units_change_neither_the_trees_nor_the_stop(self, loss, scale):
        X, signal = numbers()
        model = stopping(HistGradientBoostingRegressor, loss=loss, quantile=0.7, tol=1e-3)
        plain, scaled = (clone(model).fit(X, np.exp(signal / 2) * unit) for unit in (1, scale))
        assert plain.n_iter_ == scaled.n_iter_ < 500
        assert_allclose(scaled.predict(X) / scale, plain.predict(X), rtol=1e-6)
        assert_allclose(scaled.feature_importances_, plain.feature_importances_, atol=1e-5)

    @pytest.mark.parametrize(("loss", "y"), [("poisson", [-1, 2]), ("poisson", [0, 0]), ("gamma", [0, 2])])
    def test_impossible_targets_are_named(self, loss, y):
        with pytest.raises(ValueError, match=f"loss='{loss}' needs y"):
            GradientBoostingRegressor(loss=loss).fit([[0], [1]], y)


@pytest.mark.parametrize("kind", BOOSTERS)
class TestBothVocabularies:
    def test_stages_end_at_the_prediction(self, kind):
        X, signal = mixed()
        model = with_rounds(kind(), 6).fit(X, y := target(kind(), signal))
        for method in ("predict", "predict_proba", "decision_function") if is_classifier(model) else ("predict",):
            stages = list(getattr(model, f"staged_{method}")(X))
            assert_array_equal(stages[-1], getattr(model, method)(X))
            assert_array_equal(stages[1], getattr(with_rounds(kind(), 2).fit(X, y), method)(X))

    def test_subsample_acts_alone(self, kind):
        X, signal = numbers()
        models = [kind(subsample=0.5, random_state=seed).fit(X, target(kind(), signal)) for seed in (0, 0, 1)]
        assert_array_equal(answers(models[0], X), answers(models[1], X))
        assert not np.allclose(answers(models[0], X), answers(models[2], X))
        assert models[0]._fitted().table.trees(7, 8).leaf_rows.sum() == 150

    def test_a_warm_start_goes_on_with_the_same_draws_and_scores(self, kind):
        X, signal = mixed(600)
        model = stopping(kind, subsample=0.7, max_features=0.5).set_params(n_iter_no_change=50)
        at_once = with_rounds(clone(model), 10).fit(X, y := target(model, signal))
        with_rounds(with_rounds(model.set_params(warm_start=True), 4).fit(X, y), 10).fit(X, y)
        assert_array_equal(answers(model, X), answers(at_once, X))
        for name, scores in at_once._history.items():
            assert_array_equal(getattr(model, name), scores)
        with pytest.raises(ValueError, match="fewer than the 10 rounds"):
            with_rounds(model, 9).fit(X, y)

    def test_a_warm_start_never_holds_out_rows_that_were_learned_from(self, kind):
        X, y = numbers()[0], np.arange(300) % 2
        model = with_rounds(stopping(kind, warm_start=True), 2).fit(X, y)
        for other, rows in (({"validation_fraction": 0.3}, slice(None)), ({}, slice(None, None, -1))):
            with pytest.raises(ValueError, match="never saw"):
                with_rounds(copy.copy(model), 4).set_params(**other).fit(X[rows], y[rows])

    def test_held_out_rows_stop_the_fit_and_shape_nothing(self, kind):
        X, signal = numbers(1000)
        model = stopping(kind, validation_fraction=0.25).fit(X, target(kind(), signal))
        assert 3 < model._count_rounds() < 200
        assert model._fitted().table.trees(0, 1).leaf_rows.sum() == 750

    @pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
    def test_a_validation_table_is_scored_as_predicted(self, kind, storage):
        (X, signal), (new, new_signal) = numbers(), numbers(seed=1)
        y, new_y, weights = target(kind(), signal), target(kind(), new_signal), np.arange(300) % 4
        model = stopping(kind).fit(X, y, X_val=storage(new), y_val=new_y, sample_weight_val=weights)
        metric = metrics.log_loss if is_classifier(model) else metrics.mean_squared_error
        expected = metric(new_y, answers(model, new), sample_weight=weights)
        if kind in HISTOGRAM:
            assert -model.validation_score_[-1] * (1 if is_classifier(model) else 2) == pytest.approx(expected, 1e-5)
        else:
            assert model.validation_loss_[-1] == pytest.approx(expected, 1e-5)
        unwatched = with_rounds(kind(learning_rate=0.5), model._count_rounds()).fit(X, y)
        assert_array_equal(answers(model, new), answers(unwatched, new))

    def test_a_validation_table_that_cannot_serve_is_refused(self, kind):
        X, y = numbers()[0], np.arange(300) % 2
        with pytest.raises(ValueError, match="together"):
            stopping(kind).fit(X, y, X_val=X)
        with pytest.raises(ValueError, match="y_val has shape"):
            stopping(kind).fit(X, y, X_val=X, y_val=y[1:])
        with pytest.raises(ValueError, match="early stopping alone"):
            kind(**{"early_stopping": False} if kind in HISTOGRAM else {}).fit(X, y, X_val=X, y_val=y)

    def test_importances_find_the_signal(self, kind):
        X, signal = numbers(2000)
        importances = kind().fit(X, target(kind(), signal)).feature_importances_
        assert importances.sum() == pytest.approx(1)
        assert importances[:3].min() > 3 * importances[3:].max()

    def test_a_file_keeps_all_that_was_learned(self, kind, tmp_path):
        X, signal = mixed()
        model = with_rounds(stopping(kind, subsample=0.8, warm_start=True), 3).fit(X, y := target(kind(), signal))
        ensemblage.save(model, tmp_path / "model")
        loaded = ensemblage.load(tmp_path / "model")
        assert_array_equal(loaded.train_score_, model.train_score_)
        assert_array_equal(loaded.feature_importances_, model.feature_importances_)
        assert_array_equal(*(answers(with_rounds(each, 5).fit(X, y), X) for each in (loaded, model)))

    @pytest.mark.parametrize(
        "change",
        [
            {"baseline": np.zeros(7)},
            {"baseline": np.array([np.nan])},
            {"link": "probit"},
            {"seed": 0.5},
            {"init": "zero"},
            {"history": {"predict": np.zeros(1)}},
        ],
    )
    def test_a_wrong_description_is_refused(self, kind, change, tmp_path):
        record = records.describe(with_rounds(kind(), 2).fit(numbers()[0], np.arange(300) % 2))
        container.write(tmp_path / "model", {"model": record | change, "notes": {}})
        with pytest.raises(ensemblage.ModelFileError, match="damaged"):
            ensemblage.load(tmp_path / "model")


class TestConstraints:
    @pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "poisson", "log_loss"])
    @pytest.mark.parametrize("direction", [1, -1])
    def test_monotonic(self, loss, direction):
        X, signal = numbers(1500)
        X[::9, 0], y = np.nan, np.exp(np.sin(3 * X[:, 0]) + signal * direction / 4)
        model = HISTOGRAM[loss != "log_loss"](loss, monotonic_cst={0: direction}, max_iter=30)
        model.fit(X, y > 0.8 if loss == "log_loss" else y)
        grid = np.repeat(X[:50], 40, axis=0)
        grid[:, 0] = np.tile(np.linspace(-3, 3, 40), 50)
        rises = np.diff(answers(model, grid).reshape(50, 40, -1)[..., -1]) * direction
        assert rises.min() >= 0
        assert rises.sum(axis=1).min() > 0.1

    @pytest.mark.parametrize(
        ("constraint", "is_allowed"),
        [
            ("no_interactions", lambda path: len(path) <= 1),
            ("pairwise", lambda path: len(path) <= 2),
            ([{0, 1}, (1, 2)], lambda path: any(path <= group for group in ({0, 1}, {1, 2}, {3, 4}))),
        ],
    )
    def test_interactions(self, constraint, is_allowed):
        X, signal = numbers(1500)
        paths = set(paths_of(HistGradientBoostingRegressor(interaction_cst=constraint).fit(X, signal)))
        assert all(map(is_allowed, paths))
        assert set().union(*paths) == {0, 1, 2, 3, 4}
        assert constraint == "no_interactions" or {1, 2} in paths

    @pytest.mark.parametrize("constraint", [[0, 1], [{0, 5}], [["size"]]])
    def test_unknown_columns_are_named(self, constraint):
        with pytest.raises(ValueError, match="interaction_cst"):
            HistGradientBoostingRegressor(interaction_cst=constraint).fit(*numbers())

    @pytest.mark.parametrize("kind", BOOSTERS)
    def test_leaves_keep_their_least_size(self, kind):
        X, signal = mixed(1000)
        model = kind(min_samples_leaf=17, max_depth=6).fit(X, target(kind(), signal), signal**4)
        assert model._fitted().table.leaf_rows.min() == 17
        assert_array_equal(
            np.unique_counts(model._leaves(X)[:, 9]).counts, model._fitted().table.trees(9, 10).leaf_rows
        )


class TestCategories:
    @pytest.mark.parametrize("chosen", [[1], ["shop"], [False, True]])
    def test_numbers_can_be_declared_so(self, chosen):
        rng = np.random.default_rng(0)
        X = pd.DataFrame({"size": rng.normal(size=500), "shop": rng.integers(-1, 8, 500)})
        y = X["shop"] % 3 + X["size"]
        declared = HistGradientBoostingRegressor(categorical_features=chosen).fit(X, y)
        text = X.assign(shop=X["shop"].astype(str).where(X["shop"] >= 0))
        assert_array_equal(declared.predict(X), HistGradientBoostingRegressor().fit(text, y).predict(text))
        assert declared.is_categorical_.tolist() == [False, True]

    @pytest.mark.parametrize("n_levels", [200, 1500])
    def test_many_levels_help_if_they_matter_and_cost_little_if_not(self, n_levels):
        rng, (X, signal) = np.random.default_rng(0), numbers(12_000)
        levels, y = rng.integers(n_levels, size=len(X)), signal + rng.normal(size=len(X))
        with_levels = pd.DataFrame(X).assign(level=pd.Categorical(levels))

        def error(X, y):
            model = HistGradientBoostingRegressor().fit(X[:9000], y[:9000])
            return np.mean((model.predict(X[9000:]) - y[9000:]) ** 2)

        assert error(with_levels, y) < 1.05 * error(X, y)
        y += rng.normal(size=n_levels)[levels]
        assert error(with_levels, y) < 0.8 * error(X, y)


class TestEarlyStopping:
    def test_auto_waits_for_a_large_table(self):
        X, y = numbers(10_001)
        model = HistGradientBoostingRegressor(max_iter=2)
        assert model.fit(X, y).do_early_stopping_
        assert model.train_score_.shape == model.validation_score_.shape == (3,)
        assert not model.fit(X[1:], y[1:]).do_early_stopping_
        assert model.train_score_.size == model.validation_score_.size == 0
        assert not model.set_params(warm_start=True, max_iter=3).fit(X, y).do_early_stopping_

    @pytest.mark.parametrize("scoring", [None, "accuracy", lambda model, X, y: model.score(X.copy(), y)])
    def test_a_scorer_sees_the_model_so_far_and_the_users_rows(self, scoring):
        (X, signal), (new, new_signal) = mixed(), mixed(seed=1)
        model = stopping(HistGradientBoostingClassifier, scoring=scoring)
        model.fit(X, y := target(model, signal), X_val=new, y_val=(new_y := target(model, new_signal)))
        assert_allclose(model.validation_score_[1:], [np.mean(stage == new_y) for stage in model.staged_predict(new)])
        assert_allclose(model.train_score_[1:], [np.mean(stage == y) for stage in model.staged_predict(X)])
        assert model.validation_score_[-3:].max() <= model.validation_score_[-4]
        assert 0.5 < model.fit(X, y).validation_score_[-1] < model.train_score_[-1]

    def test_every_class_keeps_a_row_to_learn_from(self):
        X, y = np.arange(102.0)[:, None], np.array([0] * 50 + [1] * 50 + [2, 3])
        model = stopping(GradientBoostingClassifier, validation_fraction=0.9).fit(X, y)
        assert model.predict(X[-2:]).tolist() == [2, 3]

    def test_a_monitor_can_stop_the_fit(self):
        X, y = numbers()
        model = GradientBoostingRegressor().fit(X, y, monitor=lambda i, so_far, _: len(so_far) == i + 1 == 7)
        assert model.n_estimators_ == len(model.train_score_) == len(model.estimators_) == 7


class TestClassicAttributes:
    def test_trees_keep_the_parameters_that_grew_them(self, tmp_path):
        X, y = numbers()
        model = GradientBoostingRegressor(n_estimators=2, max_depth=1, warm_start=True).fit(X, y)
        first_steps = model.estimators_[0, 0].predict(X)
        model.set_params(n_estimators=3, max_depth=2, learning_rate=0.5).fit(X, y).set_params(max_features=1)
        ensemblage.save(model, tmp_path / "model.ens")
        for each in (model, ensemblage.load(tmp_path / "model.ens")):
            assert [tree.max_depth for tree in each.estimators_[:, 0]] == [1, 1, 2]
            assert_allclose(each.estimators_[0, 0].predict(X), first_steps)
            assert each.max_features_ == 5
        assert [tree.max_depth for tree in model.set_params(warm_start=False).fit(X, y).estimators_[:, 0]] == [2] * 3

    def test_out_of_bag_scores(self):
        model = GradientBoostingRegressor(subsample=0.5, random_state=0).fit(X := numbers()[0], y := numbers()[1])
        whole = [np.mean((stage - y) ** 2) for stage in model.staged_predict(X)]
        assert_allclose((model.train_score_ + model.oob_scores_) / 2, whole)
        assert_allclose(model.oob_improvement_[1:], -np.diff(model.oob_scores_))
        assert model.oob_score_ == model.oob_scores_[-1]
        assert not hasattr(model.set_params(subsample=1.0).fit(X, y), "oob_score_")
        model.set_params(subsample=0.5, warm_start=True, n_estimators=102).fit(X, y)
        assert (
            np.isnan(model.oob_improvement_).tolist()
            == np.isnan(model.oob_scores_).tolist()
            == [True] * 100 + [False] * 2
        )

    def test_init_sees_only_the_rows_to_learn_from(self, tmp_path):
        X, y = pd.DataFrame(numbers()[0], columns=list("abcde")), numbers()[1]
        model = stopping(GradientBoostingRegressor, init=KNeighborsRegressor()).fit(X, y)
        assert model.init_.n_samples_fit_ == 270
        assert_array_equal(model.predict(X[X.columns[::-1]]), model.predict(X))
        assert model.predict_one(X.iloc[0].to_dict()) == model.predict(X)[0]
        with pytest.raises(ValueError, match="does not take sample_weight"):
            model.fit(X, y, abs(y))
        ensemblage.save(model.set_params(init=DummyRegressor(strategy="median")).fit(X, y), tmp_path / "model")
        assert_array_equal(ensemblage.load(tmp_path / "model").predict(X), model.predict(X))

    def test_a_long_tail_keeps_its_resolution(self):
        x = np.random.default_rng(0).lognormal(0, 2, (5000, 1))
        assert GradientBoostingRegressor().fit(x, x[:, 0]).score(x, x[:, 0]) > 0.99


def test_class_weights_are_row_weights():
    X, y = numbers()[0], np.arange(300) % 7 == 0
    by_class = HistGradientBoostingClassifier(class_weight={True: 5}).fit(X, y)
    assert_array_equal(
        by_class.predict_proba(X), HistGradientBoostingClassifier().fit(X, y, 1 + 4 * y).predict_proba(X)
    )


def test_a_high_rate_on_rare_classes_stays_finite():
    X, y = numbers(3000)[0], np.minimum(np.arange(3000), 3)
    model = HistGradientBoostingClassifier(learning_rate=1, min_samples_leaf=1).fit(X, y)
    assert abs(model.decision_function(X)).max() < 400
    assert model.score(X, y) == 1


def test_a_fit_that_diverges_names_the_rate():
    with pytest.raises(ValueError, match="learning_rate=1000"):
        HistGradientBoostingRegressor(learning_rate=1000, max_iter=200).fit(*numbers())


@pytest.mark.parametrize("constraint", [None, "pairwise", [[0]]])
def test_constant_columns_give_the_mean(constraint):
    model = HistGradientBoostingRegressor(interaction_cst=constraint).fit(np.ones((4, 2)), [1, 2, 3, 6])
    assert model.predict([[5, 5]]) == pytest.approx(3)


def test_a_huge_constant_is_reached_from_zero():
    model = GradientBoostingRegressor(init="zero", learning_rate=1).fit([[0], [1]], [1e200] * 2)
    assert model.predict([[0]]) == pytest.approx(1e200)


class TestSplitsThatGainNothing:
    CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    XOR = np.array([0, 1, 1, 0])

    @pytest.mark.parametrize("kind", CLASSIC)
    @pytest.mark.parametrize("repeats", [1, 50, 5000])
    @pytest.mark.parametrize(
        "spell",
        [np.asarray, sparse.csr_array, lambda X: np.where(X, "yes", "no"), lambda X: np.where(X, np.nan, 3.0)],
        ids=["numbers", "sparse", "text", "gaps"],
    )
    def test_a_balanced_xor_is_learned(self, kind, repeats, spell):
        X, y = np.tile(np.column_stack([np.zeros(4), self.CORNERS]), (repeats, 1)), np.tile(self.XOR, repeats)
        model = kind(n_estimators=10, learning_rate=0.5, random_state=0).fit(spell(X), y)
        assert_allclose(model.predict(spell(X[:4])), self.XOR, atol=1e-3)

    def test_parity_is_fitted_as_by_scikit_learn(self):
        X = (np.arange(8)[:, None] >> np.arange(3)) & 1
        ours, theirs = (
            home.GradientBoostingRegressor(n_estimators=5).fit(X, X.sum(axis=1) % 2, np.full(8, 0.3))
            for home in (ensemblage, sklearn.ensemble)
        )
        assert_allclose(ours.predict(X), theirs.predict(X))
        assert_allclose(ours.feature_importances_.sum(), 1)

    @pytest.mark.parametrize(
        "limit", [{"max_depth": 1}, {"min_samples_leaf": 2}, {"min_impurity_decrease": 1e-6}, {"ccp_alpha": 0.2}]
    )
    def test_none_is_made_where_it_cannot_pay(self, limit):
        model = GradientBoostingRegressor(n_estimators=1, **limit).fit(self.CORNERS, self.XOR)
        assert model.estimators_[0, 0].get_n_leaves() == 1

    @pytest.mark.parametrize("kind", CLASSIC)
    @pytest.mark.parametrize("spread", [0, 3])
    def test_rows_that_agree_stay_together(self, kind, spread):
        X, weights = numbers(200)[0], np.random.default_rng(0).lognormal(0, spread, 200)
        model = kind(n_estimators=5, max_depth=None).fit(X, X[:, 0] > 0.3, weights)
        assert [tree.get_n_leaves() for tree in model.estimators_[:, 0]] == [2] * 5
