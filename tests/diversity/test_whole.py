import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemblage.diversity import entropy, interrater_kappa, kohavi_wolpert_variance, mean_pairwise


def test_worked_values():
    labels = [list("yyyn"), list("yynn"), list("ynnn")]  # 3, 2, 1 and 0 members say yes.
    for y in (None, list("yyyy")):
        assert entropy(labels, y) == 0.5
        assert kohavi_wolpert_variance(labels, y) == pytest.approx(1 / 9)
        assert interrater_kappa(labels, y) == pytest.approx(1 / 3)
        assert mean_pairwise(labels, "disagreement", y) == pytest.approx(1 / 3)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(2, 9), st.integers(0, 1000))
def test_right_and_wrong_against_the_papers_formulas(size, seed):
    y, *labels = np.random.default_rng(seed).integers(3, size=(size + 1, 70))
    right = (labels == y).sum(axis=0)
    wrong, accuracy = size - right, right.mean() / size
    assert entropy(labels, y) == pytest.approx(np.minimum(right, wrong).mean() / (size - np.ceil(size / 2)))
    assert kohavi_wolpert_variance(labels, y) == pytest.approx((right * wrong).mean() / size**2)
    kappa = 1 - (right * wrong).mean() / (size * (size - 1) * accuracy * (1 - accuracy))
    assert interrater_kappa(labels, y) == pytest.approx(kappa)


def test_many_classes_follow_from_disagreement():
    labels = np.random.default_rng(0).integers(300, size=(6, 3000)) // np.arange(1, 7)[:, None]
    disagreement, shares = mean_pairwise(labels, "disagreement"), np.bincount(labels.ravel()) / labels.size
    assert kohavi_wolpert_variance(labels) == pytest.approx(disagreement * 5 / 12)
    assert interrater_kappa(labels) == pytest.approx(1 - disagreement / (1 - shares @ shares))
    with pytest.raises(ValueError, match="needs y for 300 classes"):
        entropy(labels)


@pytest.mark.filterwarnings("error")
def test_what_is_undefined_is_nan_or_left_out():
    alone, unanimous = [[0, 1]], [[1, 1], [1, 1]]
    assert np.isnan([entropy(alone), mean_pairwise(alone, "q"), *map(interrater_kappa, (alone, unanimous))]).all()
    assert entropy(unanimous) == kohavi_wolpert_variance(unanimous) == 0
    assert mean_pairwise([[1, 1], [0, 1], [1, 0]], "q", [1, 1]) == -1
