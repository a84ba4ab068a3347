from catalogue import AUTOMATIC, ESTIMATORS, WITHOUT_TARGET
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from ensemblage import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    MultiResponseLinearRegression,
    OutputCodeClassifier,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from ensemblage.meta.least_squares import NonNegativeRegression

AROUND_OTHERS = [
    AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=3, random_state=0),
    AdaBoostRegressor(Ridge(), n_estimators=3, random_state=0),
    BaggingClassifier(GaussianNB(), 3, random_state=0),
    BaggingRegressor(Ridge(), 3, random_state=0),
    OutputCodeClassifier(LogisticRegression()),
    VotingClassifier([("linear", LogisticRegression()), ("bayes", GaussianNB())]),
    VotingRegressor([("light", Ridge()), ("heavy", Ridge(100))], weights="optimal"),
    StackingClassifier([("linear", LogisticRegression())], stack_method="predict_log_proba"),
    StackingRegressor([("linear", Ridge())], passthrough=True),
    MultiResponseLinearRegression(),
    NonNegativeRegression(),
]


def expected_failures(estimator):
    parameters = estimator.get_params()
    if parameters.get("bootstrap") or parameters.get("forest__bootstrap") or isinstance(estimator, AdaBoostRegressor):
        reason = "A bootstrap of weighted rows and one of repeated rows agree only in distribution, as in scikit-learn."
    elif isinstance(getattr(estimator, "estimator", None), DecisionTreeClassifier):
        reason = "In scikit-learn's trees, the rounding of the weights settles ties between splits."
    elif "time_limit" in parameters:
        reason = "The repeats of a row fall into different folds, whereas a weighted row is in one."
    elif parameters.get("passthrough"):
        reason = "RidgeCV leaves out one row at a time, whatever its weight."
    elif hasattr(estimator, "contamination"):
        reason = "Weights are chances to be drawn, whereas repeats enlarge the sample, as in scikit-learn."
    else:
        return {}
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks(
    [*ESTIMATORS, *AUTOMATIC, *WITHOUT_TARGET, *AROUND_OTHERS], expected_failed_checks=expected_failures
)
def test_scikit_learn_check(estimator, check):
    check(estimator)
