import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ensemblage.meta.drawing import pack_counts, unpack_rows
from ensemblage.perturb import Bag, Features, FlipLabels, Parameters, Rows, SmearTargets


def bag_of(y, **fields):
    y = np.asarray(y)
    classes = np.arange(y.max() + 1) if y.dtype.kind == "i" else None
    return Bag(np.ones(len(y)), np.arange(10), y, {}, classes=classes).replace(**fields)


def many(perturbation, bag, count=200):
    return [perturbation.perturb(bag, np.random.default_rng(seed)) for seed in range(count)]


SKEWED = np.repeat([0, 1, 2], [70, 20, 10])


class TestRows:
    def test_a_bootstrap_misses_a_share_of_one_over_e(self):
        counts = np.array([bag.counts for bag in many(Rows(), bag_of(SKEWED))])
        assert set(counts.sum(axis=1)) == {100}
        assert (counts == 0).mean() == pytest.approx(0.99**100, abs=0.01)

    def test_a_subsample_repeats_nothing_and_keeps_the_weights(self):
        for bag in many(Rows(0.3, replace=False), bag_of(SKEWED, weights=SKEWED + 1.0), 10):
            assert (bag.counts.sum(), bag.counts.max()) == (30, 1)
            assert_array_equal(bag.weights, SKEWED + 1)

    def test_weights_become_chances_in_a_bootstrap(self):
        bags = many(Rows(), bag_of([0, 1], weights=np.array([1.0, 3.0])), 1000)
        assert np.mean([bag.counts[1] for bag in bags]) == pytest.approx(1.5, abs=0.06)
        assert bags[0].weights is None

    @pytest.mark.parametrize(
        ("rows", "expected"),
        [
            (Rows(stratify=True), [70, 20, 10]),
            (Rows(0.5, stratify=True, replace=False), [35, 10, 5]),
            (Rows(3, stratify=True), [2, 1, 1]),
            (Rows(balance=True), [10, 10, 10]),
            (Rows(7.0, balance=True), [70, 70, 70]),
            (Rows(12, balance=True, replace=False), [4, 4, 4]),
        ],
    )
    def test_each_class_gets_its_quota(self, rows, expected):
        y = np.random.default_rng(0).permutation(SKEWED)
        for bag in many(rows, bag_of(y), 10):
            assert_array_equal(np.bincount(y, bag.counts), expected)

    def test_blocks_are_runs_and_favour_no_row(self):
        counts = np.array([bag.counts for bag in many(Rows(1, block=10), bag_of(SKEWED), 2000)])
        assert set(counts.sum(axis=1)) == {10}
        assert set((counts != np.roll(counts, 1, axis=1)).sum(axis=1)) == {2}
        assert_allclose(counts.mean(axis=0), 0.1, atol=0.03)

    @given(
        st.lists(st.integers(1, 4), min_size=6, max_size=20),
        st.sampled_from([{}, {"stratify": True}, {"balance": True}, {"block": 2}, {"block": 5}]),
        st.booleans(),
        st.integers(0, 3),
        st.integers(0, 99),
    )
    def test_groups_stay_whole_and_neighbours_count_as_seen(self, sizes, way, replace, gap, seed):
        groups, rng = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(seed)
        start = bag_of(rng.integers(3, size=len(groups)), groups=groups, counts=1.0 * (groups != 2))
        bag = Rows(0.6, replace=replace, gap=gap, **way).perturb(start, rng)
        assert bag.counts.any() and not bag.counts[groups == 2].any()
        assert all(len(set(bag.counts[groups == group])) == 1 for group in groups)
        assert_array_equal(bag.seen(), [abs(groups[bag.counts > 0] - group).min() <= gap for group in groups])


@given(st.lists(st.integers(0, 300), min_size=1, max_size=30).filter(any))
def test_counts_survive_packing(counts):
    assert_array_equal(unpack_rows(pack_counts(np.array(counts, float))), np.repeat(np.arange(len(counts)), counts))


def test_features_are_drawn_evenly_and_keep_their_order():
    columns = np.array([bag.columns for bag in many(Features(0.3), bag_of(SKEWED), 1000)])
    assert (np.diff(columns) > 0).all()
    assert_allclose(np.bincount(columns.ravel()) / 1000, 0.3, atol=0.05)
    assert any(len(set(bag.columns)) < 10 for bag in many(Features(1.0, replace=True), bag_of(SKEWED), 3))


def test_flipping_changes_the_rate_and_keeps_each_class_whole():
    flipped = np.array([bag.y for bag in many(FlipLabels(0.2), bag_of(np.tile(SKEWED, 10)))])
    assert (flipped != np.tile(SKEWED, 10)).mean() == pytest.approx(0.2, abs=0.005)
    assert {tuple(np.bincount(y)) for y in flipped} == {(700, 200, 100)}


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_smearing_follows_the_spread_of_each_output(unit):
    y = np.random.default_rng(0).normal(size=(4000, 2)) * [1, 50]
    (bag,) = many(SmearTargets(0.3), bag_of(y * unit), 1)
    assert_allclose((bag.y / unit - y).std(axis=0), [0.3, 15], rtol=0.05)


@pytest.mark.parametrize(("perturbation", "kind"), [(FlipLabels(0.3), int), (SmearTargets(), float)])
def test_targets_outside_the_bag_do_not_reach_it(perturbation, kind):
    counts, y = np.arange(200) % 2.0, (np.arange(200) % 3).astype(kind)
    other = np.where(counts, y, 2).astype(kind)
    (first,), (second,) = (many(perturbation, bag_of(each, counts=counts), 1) for each in (y, other))
    assert_array_equal(first.y[1::2], second.y[1::2])


def test_parameters_come_from_lists_and_distributions():
    parameters = Parameters({"a__b": [None, (1, 2)]}, c=stats.randint(3, 6), d=stats.Uniform(a=1, b=2))
    drawn = [bag.parameters for bag in many(parameters, bag_of(SKEWED), 40)]
    assert {each["a__b"] for each in drawn} == {None, (1, 2)}
    assert {each["c"] for each in drawn} == {3, 4, 5}
    assert all(1 <= each["d"] <= 2 for each in drawn)


def test_reprs_say_what_was_set():
    items = [Rows(), Rows(1, block=5), Features(3), FlipLabels(0.2), Parameters(C=stats.loguniform(1, b=9), k=[1, 2])]
    assert repr(items) == (
        "[Rows(), Rows(size=1, block=5), Features(size=3), FlipLabels(rate=0.2), "
        "Parameters(C=loguniform(1, b=9), k=[1, 2])]"
    )


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Rows(0), "'size'"),
        (lambda: Rows(block=1.5), "'block'"),
        (lambda: Rows(gap=-1), "'gap'"),
        (lambda: Rows(replace="no"), "'replace'"),
        (lambda: Rows(stratify=True, block=3), "only one"),
        (lambda: Features(1.5), "'size'"),
        (lambda: FlipLabels(float("nan")), "'rate'"),
        (lambda: SmearTargets(-1), "'scale'"),
        (lambda: Parameters(), "at least one"),
        (lambda: Parameters(random_state=[1]), "seed of its own"),
        (lambda: Parameters(kernel="rbf"), "'kernel'"),
        (lambda: many(Rows(101, replace=False), bag_of(SKEWED)), "at most 100"),
        (lambda: many(Rows(block=100), bag_of(SKEWED)), "more than one block"),
        (lambda: many(Rows(balance=True), bag_of(SKEWED / 2)), "regressor"),
        (lambda: many(Features(11), bag_of(SKEWED)), "10 columns"),
        (lambda: many(FlipLabels(0.5), bag_of(SKEWED)), "below 0.46"),
        (lambda: many(FlipLabels(), bag_of(SKEWED / 2)), "use SmearTargets"),
        (lambda: many(SmearTargets(), bag_of(SKEWED)), "use FlipLabels"),
    ],
)
def test_nonsense_is_refused(attempt, cause):
    with pytest.raises(ValueError, match=cause):
        attempt()
