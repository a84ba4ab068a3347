import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from catalogue import answers, mixed, numbers, target
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge

import ensemblage as en
from ensemblage.auto.features import FEATURES
from ensemblage.auto.features.thin import is_thin
from ensemblage.auto.learners.kernel import Kernel
from ensemblage.auto.learners.layers import Layers
from ensemblage.auto.lesson import Effort
from ensemblage.auto.member import MemberClassifier, MemberRegressor, lesson_of
from ensemblage.base.training import read_training

BOOSTING = {"rate": 0.3, "leaves": 8, "rounds": 25, "rows": 300}
BUMPS = {"centres": 1000, "steepness": 0.5, "ridge": 0.1, "sharpness": 1.0}
RECIPES = {
    "pairs": ("booster", ("pairs",), BOOSTING),
    "crosses": ("booster", ("crosses",), BOOSTING),
    "neighbours": ("booster", ("neighbours", "ordering"), BOOSTING),
    "forest": ("forest", ("ordering",), {"trees": 20}),
    "every row": ("kernel", ("rank",), BUMPS | {"is_pointed": True}),
    "some rows": ("kernel", ("range",), BUMPS | {"centres": 100}),
    "network": ("network", ("ramps",), {"width": 16, "rate": 0.02, "epochs": 6}),
    "linear": ("linear", ("standard",), {"penalty": 1.0}),
}


@pytest.fixture(
    params=product((MemberClassifier, MemberRegressor), RECIPES), ids=lambda it: f"{it[0].__name__} {it[1]}"
)
def member(request):
    kind, name = request.param
    return kind(*RECIPES[name])


def fit(member, X, signal, **options):
    return clone(member).fit(X, target(member, signal), **options)


def lesson(X, y, classify=False, groups=None):
    return lesson_of(read_training(X, y, None, groups, classify=classify), 0)


class TestEachKind:
    def test_it_learns_and_a_row_has_the_same_bits_anywhere(self, member, tmp_path):
        (X, signal), (new, new_signal) = mixed(), mixed(seed=1)
        fitted = fit(member, X, signal)
        expected = answers(fitted, new)
        assert fitted.score(new, target(member, new_signal)) > 0.55
        assert_array_equal([answers(fitted, new[row : row + 1])[0] for row in range(20)], expected[:20])
        en.save(fitted, tmp_path / "member")
        for copy in (en.load(tmp_path / "member"), pickle.loads(pickle.dumps(fitted))):
            assert_array_equal(answers(copy, new), expected)

    def test_units_and_containers_do_not_matter(self, member):
        (X, signal), new = numbers(), numbers(seed=1)[0]
        X[abs(X) < 0.5], X[::17, 1] = 0, np.nan
        expected = answers(fit(member, X, signal), new)
        assert_array_equal(answers(fit(member, sparse.csr_array(X), signal), sparse.csr_array(new)), expected)
        for scale, shift in ((1e250, 0), (0.37, -1)):
            assert_allclose(answers(fit(member, X * scale + shift, signal), new * scale + shift), expected, atol=1e-3)
        if isinstance(member, MemberRegressor):
            assert_allclose(fit(member, X, signal * 1e200).predict(new) / 1e200, expected, atol=1e-3)

    def test_odd_columns_and_far_values(self, member):
        X, signal = mixed()
        X = X.assign(same=1.0, empty=np.nan, id=[f"row {row}" for row in range(300)])
        odd = X[:3].assign(size=[1e300, -1e300, np.nan], shop="unseen", count=np.nan)
        with np.errstate(all="raise", under="ignore"):
            assert np.isfinite(answers(fit(member, X, signal), odd)).all()
            assert np.ptp(answers(fit(member, X[["same"]], signal), X[["same"]]), axis=0).max() == 0

    def test_tuning_finds_settings_that_repeat_it(self, member):
        (X, signal), (new, new_signal) = mixed(), mixed(seed=1)
        tuned = ("rounds", "rows", "trees", "centres", "steepness", "ridge", "sharpness", "epochs", "penalty")
        member.settings = {name: value for name, value in member.settings.items() if name not in tuned}
        fitted = fit(member, X, signal, check=(new, target(member, new_signal), None))
        again = fit(member.set_params(settings=fitted.settings_), X, signal)
        assert_allclose(answers(again, new), answers(fitted, new), atol=1e-12)


class TestFeatures:
    @pytest.mark.parametrize("name", ["crosses", "neighbours"])
    @pytest.mark.parametrize("groups", [None, np.arange(600) // 3], ids=["rows", "groups"])
    def test_no_row_sees_its_own_target_or_its_groups(self, name, groups):
        rng, copies = np.random.default_rng(0), 1 if groups is None else 3
        X, y = (own.repeat(copies, axis=0) for own in (rng.integers(30, size=(600, 3)), rng.normal(size=600)))
        X, y = X[:600], y[:600]
        seen, feature = FEATURES[name](lesson(X, y, groups=groups))
        in_training, in_hindsight = (
            max(np.corrcoef(y, own[:, 3:].T)[0, 1:]) for own in (seen.matrix, feature(X * 1.0))
        )
        assert in_training < 0.25 < 0.45 < in_hindsight

    def test_crossed_means_are_those_of_a_group_by(self):
        rng = np.random.default_rng(0)
        frame = pd.DataFrame(rng.integers(3, size=(400, 3)).astype(float)).mask(rng.random((400, 3)) < 0.1)
        own = lesson(frame, (frame[0] == frame[1]) + frame[2].fillna(0) + rng.normal(size=400) / 9)
        feature = FEATURES["crosses"](own)[1]
        for cross, found in zip(feature.crosses, feature(own.matrix)[:, 3:].T, strict=True):
            cells = frame.assign(y=own.responses[:, 0]).groupby(feature.columns[cross].tolist(), dropna=False)["y"]
            assert_allclose(found, cells.transform("sum") / (cells.transform("size") + 5), atol=1e-6)
        assert not feature(np.full((1, 3), 7.0))[:, 3:].any()

    def test_neighbours_are_the_nearest(self):
        (X, signal), new = numbers(), numbers(seed=1)[0]
        feature = FEATURES["neighbours"](own := lesson(X, signal))[1]
        columns = feature.columns[feature.spaces[0]]
        units = abs(X - X.mean(axis=0)).mean(axis=0)[columns]
        nearest = cdist(new[:, columns] / units, X[:, columns] / units).argsort(axis=1)
        expected = [own.responses[nearest[:, :count], 0].sum(axis=1) / (count + 0.01) for count in (3, 9, 27)]
        assert_allclose(feature(new)[:, 5:8].T, expected, atol=1e-5)

    def test_a_linear_member_reads_every_word_in_any_container(self):
        rng = np.random.default_rng(0)
        X = sparse.random_array((3000, 1500), density=0.02, rng=rng, format="csr").ceil()
        y, member = X @ rng.normal(size=1500), MemberRegressor("linear", ("thin",), {"penalty": 0.1})
        assert is_thin(lesson(X, y)) and is_thin(lesson(X.toarray(), y)) and not is_thin(lesson(X[:, :99], y))
        expected = clone(member).fit(X[:2500], y[:2500]).predict(X[2500:])
        assert np.corrcoef(expected, y[2500:])[0, 1] > 0.95
        assert_array_equal(member.fit(X[:2500].toarray() * 7, y[:2500]).predict(X[2500:].toarray() * 7), expected)

    def test_a_ratio_is_found(self):
        X = np.random.default_rng(0).lognormal(size=(2000, 5))
        feature = FEATURES["pairs"](lesson(X, np.log(X[:, 1] / X[:, 3])))[1]
        *positions, operation = feature.recipes[0]
        assert (sorted(feature.columns[positions]), operation) == ([1, 3], 3)


class TestModels:
    @given(st.integers(0, 10**6), st.integers(1, 300))
    def test_layers_are_the_naive_network(self, seed, width):
        rng = np.random.default_rng(seed)
        weights, offsets = (
            [rng.normal(size=(7, width)), rng.normal(size=(width, 1))],
            [rng.normal(size=width), np.ones(1)],
        )
        X, layers = np.rint(rng.normal(size=(40, 7)) * 2**14) / 2**14, Layers.of(weights, offsets, (5.0, 2.0))
        assert_allclose(layers(X), 5 + 2 * (np.maximum(X @ weights[0] + offsets[0], 0) @ weights[1] + 1), atol=2e-3)
        assert_array_equal(layers(X[:1]), layers(X)[:1])

    def test_the_kernel_is_scikit_learns(self):
        scaled = FEATURES["range"](lesson(*numbers()))[0]
        bumps = Kernel(**BUMPS).fit(scaled, None, Effort())[1]
        X, mean = scaled.matrix.astype(float), scaled.y.mean()
        expected = KernelRidge(0.1, kernel="rbf", gamma=bumps.steepness).fit(X, scaled.y - mean).predict(X) + mean
        assert_allclose(bumps(scaled.matrix)[:, 0], expected, atol=1e-3)
