"""Plots draw the right numbers, from every kind of subject, and stay readable."""

import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from sklearn import ensemble as theirs
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_wine
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ensemblage as ours
from ensemblage import Pool, diversity, plot
from ensemblage.plot.text import shorten, shorten_all
from ensemblage.pool.assessing import assess

pytestmark = pytest.mark.filterwarnings("error")

WINE = train_test_split(*load_wine(return_X_y=True), test_size=0.5, random_state=0)
DIABETES = train_test_split(*load_diabetes(return_X_y=True), test_size=0.5, random_state=0)
OF_MEMBERS = [plot.kappa_error, plot.heat_map, plot.error_ambiguity, plot.combiners, plot.loss_by_size]


def blank():
    return Figure(layout="constrained").add_subplot()


def points(ax):
    return np.concatenate([own.get_offsets() for own in ax.collections])


def names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def fitted(model, data):
    X, X_test, y, y_test = data
    return model.fit(X, y), X_test, y_test


def chances(count, n_rows=200):
    random = np.random.default_rng(0)
    y = random.integers(2, size=n_rows)
    return 1 / (1 + np.exp(1 - 2 * y + random.normal(size=(count, n_rows)))), y


def numbers(count):
    random = np.random.default_rng(0)
    y = random.normal(size=200)
    return y + random.normal(size=(count, 200)) * random.uniform(0.4, 0.6, (count, 1)), y


@pytest.fixture(scope="module")
def forest():
    return fitted(ours.RandomForestClassifier(6, random_state=0), WINE)


def test_kappa_error_has_a_point_for_each_pair():
    predictions, y = chances(3)
    labels = predictions > 0.5
    expected = [
        (metrics.cohen_kappa_score(labels[one], labels[other]), np.mean(labels[[one, other]] != y))
        for one, other in [(0, 1), (0, 2), (1, 2)]
    ]
    np.testing.assert_allclose(points(plot.kappa_error(predictions, y, ax=blank())), expected)


def test_many_pairs_become_a_density_that_counts_them_all():
    [cells] = plot.kappa_error(*chances(500), ax=blank()).collections
    assert cells.get_array().sum() == 500 * 499 / 2
    assert len(cells.get_array()) < 1_500


def test_error_ambiguity_draws_the_worked_split():
    ax = plot.error_ambiguity(diversity.error_ambiguity([[1], [2], [6]], [4]), ax=blank())
    np.testing.assert_allclose(sorted(points(ax).tolist()), [[1, 4], [4, 9], [9, 4]])
    np.testing.assert_allclose(np.diff(ax.lines[0].get_xydata()), 1)


def test_heat_map_puts_twins_side_by_side():
    (first, second), y = numbers(2)
    ax = plot.heat_map({"a": first, "b": second, "c": first + 0.01, "d": second - 0.01}, y, ax=blank())
    order = "".join(names(ax.yaxis))
    assert abs(order.index("a") - order.index("c")) == 1
    cell = ax.images[0].get_array()[order.index("a"), order.index("b")]
    assert cell == pytest.approx(np.corrcoef(first - y, second - y)[0, 1])


def test_heat_map_takes_a_measure_or_a_matrix():
    predictions, y = chances(3)
    matrix = diversity.pairwise(predictions > 0.5, "q", y)
    by_measure, given = plot.heat_map(predictions, y, measure="q", ax=blank()), plot.heat_map(matrix, ax=blank())
    np.testing.assert_array_equal(by_measure.images[0].get_array(), given.images[0].get_array())


def test_combiners_draws_each_interval():
    comparison = Pool.from_predictions(*numbers(4)).compare()
    ax = plot.combiners(comparison, ax=blank())
    assert names(ax.yaxis) == [row.name for row in comparison]
    drawn = [tuple(line.get_xdata()) for line in ax.lines[1:]]
    assert drawn == [(row.gain_low, row.gain_high) for row in comparison]


@pytest.mark.parametrize("count", [5, 60])
def test_a_wild_member_does_not_flatten_the_rest(count):
    predictions, y = numbers(count)
    predictions[-1] *= 1e4
    pool = Pool.from_predictions(predictions, y)
    assert plot.error_ambiguity(pool, ax=blank()).get_ylim()[1] < 1
    assert plot.combiners(pool.compare(["greedy", "average", "median"]), ax=blank()).get_xlim()[0] > -2
    assert plot.loss_by_size(predictions, y, ax=blank()).get_yscale() == "log"
    predictions, y = chances(count)
    predictions[-1] = 1 - y
    assert plot.kappa_error(predictions, y, ax=blank()).get_ylim()[1] < 0.4


@pytest.mark.parametrize(
    "model",
    [
        ours.RandomForestRegressor(5, random_state=0),
        ours.BaggingRegressor(Ridge(), 5, max_features=0.5, random_state=0),
        ours.GradientBoostingRegressor(n_estimators=5),
        ours.AdaBoostRegressor(n_estimators=5, random_state=0),
        theirs.ExtraTreesRegressor(5, random_state=0),
        make_pipeline(StandardScaler(), theirs.GradientBoostingRegressor(n_estimators=5)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_curve_ends_at_the_models_own_loss(model):
    model, X, y = fitted(model, DIABETES)
    sizes, losses = plot.loss_by_size(model, X, y, ax=blank()).lines[0].get_data()
    assert list(sizes) == [1, 2, 3, 4, 5]
    assert losses[-1] == pytest.approx(metrics.root_mean_squared_error(y, model.predict(X)))


def test_curves_of_a_forest_and_a_booster_share_a_metric(forest):
    booster = fitted(ours.HistGradientBoostingClassifier(max_iter=3), WINE)
    ax = plot.loss_by_size(*booster, label="booster", ax=plot.loss_by_size(*forest, label="forest", ax=blank()))
    for line, (model, X, y) in zip(ax.lines, [forest, booster], strict=True):
        assert line.get_ydata()[-1] == pytest.approx(metrics.brier_score_loss(y, model.predict_proba(X)))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["forest", "booster"]


def test_a_pools_curve_is_that_of_greedy_selection():
    pool = Pool.from_predictions(*numbers(3))
    expected = [pool.compare("greedy", max_members=size)["greedy"].score for size in (1, 2, 3)]
    np.testing.assert_allclose(plot.loss_by_size(pool, ax=blank()).lines[0].get_ydata(), expected)


def test_importances_take_numbers_in_any_form():
    for given, options in [({"a": 1, "b": 3}, {}), (np.array([1, 3]), {"names": ["a", "b"]})]:
        ax = plot.importances(given, ax=blank(), **options)
        assert (names(ax.yaxis), [bar.get_width() for bar in ax.patches]) == (["b", "a"], [3, 1])
    found = permutation_importance(*fitted(Ridge(), DIABETES), n_repeats=1, random_state=0)
    assert names(plot.importances(found, top=1, ax=blank()).yaxis) == [f"column {found.importances_mean.argmax()}"]


def test_confusion_matrix_counts_by_true_and_predicted_class():
    ax = plot.confusion_matrix(["a", "b", "b", "b", "a"], ["a", "a", "a", "b", "b"], ax=blank())
    assert {text.get_position(): text.get_text() for text in ax.texts} == {
        (0, 0): "1",
        (1, 0): "2",
        (0, 1): "1",
        (1, 1): "1",
    }


def test_of_many_classes_the_most_confused_are_shown():
    y = np.arange(1_000) % 100
    assert names(plot.confusion_matrix(np.where(y == 71, 98, y), y, top=2, ax=blank()).yaxis) == ["71", "98"]


def test_calibration_and_residuals_draw_their_bins():
    claims, y = np.repeat([0.2, 0.9], 50), np.arange(100) % 50 < np.repeat([5, 30], 50)
    np.testing.assert_allclose(plot.calibration(claims, y, ax=blank()).lines[1].get_xydata(), [[0.2, 0.1], [0.9, 0.6]])
    np.testing.assert_allclose(plot.residuals(claims, 3 * claims, ax=blank()).lines[0].get_ydata(), [0.4, 1.8])


@pytest.mark.parametrize(
    "draw", [plot.kappa_error, plot.error_ambiguity, plot.combiners, plot.calibration], ids=lambda draw: draw.__name__
)
def test_findings_give_the_picture_that_the_model_does(draw, forest):
    first, second = draw(*forest, ax=blank()), draw(assess(*forest).findings(), ax=blank())
    np.testing.assert_allclose([first.get_xlim(), first.get_ylim()], [second.get_xlim(), second.get_ylim()])


@pytest.mark.parametrize("draw", [*OF_MEMBERS[1:4], plot.confusion_matrix, plot.calibration, plot.importances])
def test_names_stay_text_and_fit(draw):
    odd = [r"$\nonsense{$", "随机森林" * 30, "_" + "W" * 400, "tab\tand\x00\nline"]
    predictions, y = chances(4)
    pool = Pool.from_predictions(dict(zip(odd, predictions, strict=True)), np.array(odd[:2])[y])
    ax = draw(dict.fromkeys(odd, 1.0) if draw is plot.importances else pool, ax=blank())
    ax.figure.savefig(io.BytesIO(), dpi=40)  # A missing glyph or a collapsed layout would warn.
    assert ax.get_position().width > 0.35


def test_a_missing_font_brings_no_warnings(monkeypatch):
    monkeypatch.setattr(fontManager, "get_font_names", lambda: ["DejaVu Sans", "Last Resort High-Efficiency"])
    ax = plot.importances({"年收入": 1}, ax=blank())
    ax.figure.savefig(io.BytesIO(), dpi=40)
    assert names(ax.yaxis) == ["年收入"]


def test_a_shortened_name_keeps_both_ends():
    assert shorten("measurement_of_the_thing_12", 12) == "measure…g_12"
    assert shorten("一二三四五六七八", 12) == "一二三…七八"
    assert len(set(shorten_all(["boosting on crossed means", "boosting on category means"], 16))) == 2


def test_without_axes_a_new_figure_is_made():
    matplotlib.use("agg")
    from matplotlib import pyplot

    ax = plot.loss_by_size([np.nan, 0.3, 0.2])
    assert pyplot.gcf() is ax.figure
    pyplot.close(ax.figure)


@pytest.mark.parametrize("draw", OF_MEMBERS, ids=lambda draw: draw.__name__)
def test_identical_and_perfect_members_can_be_drawn(draw):
    y = np.arange(40) % 2
    ax = draw(np.array([y, y, y], float), y, ax=blank())
    assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


def test_what_cannot_be_drawn_is_explained(forest):
    booster = fitted(ours.GradientBoostingRegressor(n_estimators=2), DIABETES)
    for draw, arguments, message in [
        (plot.kappa_error, numbers(3), "for classifiers"),
        (plot.kappa_error, numbers(3)[:1], "followed by y"),
        (plot.heat_map, booster, "at least two members"),
        (plot.error_ambiguity, booster, "at least two members"),
        (plot.loss_by_size, booster[:1], "never saw"),
        (plot.residuals, forest, "needs a regressor"),
        (plot.calibration, booster, "needs a classifier"),
        (plot.importances, forest[:1], "Pass X and y"),
        (plot.importances, [Pool.from_predictions(*numbers(2))], "no importances"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw(*arguments, ax=blank())
