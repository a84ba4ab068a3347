import numpy as np
import pytest
import sklearn
import sklearn.ensemble
from catalogue import mixed, numbers
from numpy.testing import assert_array_equal
from scipy import sparse

from ensemblage.forests.embedding import RandomTreesEmbedding


def embedding(n_trees=10, **parameters):
    return RandomTreesEmbedding(n_trees, random_state=0, **parameters)


def test_a_row_becomes_one_indicator_for_each_leaf():
    model, new = embedding(100).fit(mixed()[0]), mixed(1500, seed=1)[0]
    leaves = [np.flatnonzero(member.tree_.children_left < 0) for member in model]
    expected = np.hstack([reached[:, None] == own for reached, own in zip(model.apply(new).T, leaves, strict=True)])
    assert_array_equal(model.transform(new).toarray(), expected)
    assert_array_equal(model.one_hot_encoder_.transform(model.apply(new)).toarray(), expected)
    assert_array_equal(model.set_params(sparse_output=False).transform(new), expected.astype(float), strict=True)


def test_names_and_containers():
    X = mixed()[0]
    frame = embedding(2, max_depth=1, sparse_output=False).set_output(transform="pandas").fit_transform(X[5:])
    assert list(frame) == [f"randomtreesembedding_{tree}_{leaf}" for tree in (0, 1) for leaf in (1, 2)]
    assert frame.index.equals(X.index[5:])
    assert type(embedding().fit_transform(X)) is sparse.csr_matrix
    with sklearn.config_context(sparse_interface="sparray"):
        assert type(embedding().fit_transform(X)) is sparse.csr_array


def test_limits_hold():
    X, weights = numbers()[0], np.random.default_rng(0).lognormal(size=300)

    def trees(**limits):
        return [member.tree_ for member in embedding(max_depth=None, **limits).fit(X, sample_weight=weights)]

    assert {tree.n_leaves for tree in trees(max_leaf_nodes=11)} == {11}
    assert min(tree.n_node_samples.min() for tree in trees(min_samples_leaf=0.02)) == 6
    assert min(tree.n_node_samples[tree.feature >= 0].min() for tree in trees(min_samples_split=9)) == 9
    lightest = min(tree.weighted_n_node_samples.min() for tree in trees(min_weight_fraction_leaf=0.1))
    assert 0.1 <= lightest / weights.sum() < 0.11


@pytest.mark.parametrize("limits", [{}, {"min_impurity_decrease": 3e-5}])
def test_trees_are_as_large_as_scikit_learn_s(limits):
    X, theirs = numbers()[0], sklearn.ensemble.RandomTreesEmbedding(300, random_state=0, **limits)
    assert embedding(300, **limits).fit_transform(X).shape == pytest.approx(theirs.fit_transform(X).shape, rel=0.2)


def test_what_a_node_never_saw_takes_its_heavier_side():
    for X in ([[0], [0], [1]], [["a"], ["a"], ["b"]]):
        for weights, heavier in (([1, 1, 1], 0), ([1, 1, 5], 2)):
            model = embedding().fit(X, sample_weight=weights)
            assert_array_equal(model.apply([[None]]), model.apply([X[heavier]]))
