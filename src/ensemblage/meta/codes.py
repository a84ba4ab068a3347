"""Error-correcting output codes: each member tells one set of classes from another."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from ensemblage.base import parameters as may_be
from ensemblage.base.classes import Classes
from ensemblage.base.foreign import ESTIMATOR
from ensemblage.base.outputs import check_outputs
from ensemblage.base.seeds import draw_seeds
from ensemblage.forests.tree import DecisionTreeClassifier
from ensemblage.meta.code_books import distances, exhaustive_book, random_book
from ensemblage.meta.ensemble import Ensemble
from ensemblage.meta.members import Members, Plan, without_weights
from ensemblage.perturb import Bag

SIDES = Classes([np.arange(2)], [np.arange(2)])  # A member's labels: 0 for the side -1, and 1 for the side 1.

_USUAL_SIZE = 1.5
_SURE = 10.0  # The most log odds that a member is credited with, so that no single one has a veto.
_GRAIN = 2.0**-36  # Multiples of it add up exactly in any order, so equally near code words tie.


def column_losses(odds: np.ndarray, decoding: str) -> np.ndarray:
    """What a member's log odds cost a class on the side -1, and one on the side 1. Those make the first axis."""
    against = np.multiply.outer([1, -1], odds.clip(-_SURE, _SURE))
    if decoding == "hamming":
        return (1 + np.sign(against)) * (_SURE / 2)
    return np.rint(np.logaddexp(0, against) / _GRAIN) * _GRAIN


@dataclass
class _Relabel:
    """A `Plan.draw`, which gives a member the classes that take a side in its column."""

    whole: Bag
    book: np.ndarray
    seeds: np.ndarray
    takes_weights: bool

    def __call__(self, index: int) -> tuple[Bag, None]:
        sides = self.book[:, index][self.whole.y]
        bag = self.whole.replace(counts=(sides != 0).astype(np.float64), y=(sides > 0).astype(np.int32))
        return bag if self.takes_weights else without_weights(bag, np.random.default_rng(self.seeds[index])), None


@dataclass(eq=False, repr=False)
class OutputCodeClassifier(ClassifierMixin, Ensemble):
    """Gives each class a code word, fits a member to each of its places, and predicts the nearest word.

    estimator : the member, which may be any classifier or pipeline. The default is a decision tree.
    code : "dense" or "sparse" for a random book that is chosen for distance, or "exhaustive". A sparse column leaves
        about half of the classes out.
    code_size : the length of a random book, as a multiple of the number of classes. It is raised to the least that
        parts all classes, and capped at the number of different columns.
    decoding : "loss" weighs each member's answer by its confidence; "hamming" counts the answers that disagree.
    n_jobs : for our trees, threads, and None is the available cores. For other members, joblib's workers.
    random_state : the seed of the book, and of every `random_state` in each member.

    After `fit`, `code_book_` has a row of -1, 0 and 1 for each of `classes_`. `code_distance_` is the fewest columns
    in which two classes take opposite sides.
    """

    estimator: Any = None
    _: KW_ONLY
    code: str = "dense"
    code_size: float = _USUAL_SIZE
    decoding: str = "loss"
    n_jobs: int | None = None
    random_state: Any = None

    _tree = DecisionTreeClassifier()
    _allowed: ClassVar = {
        "estimator": ESTIMATOR | may_be.NONE,
        "code": may_be.one_of("dense", "sparse", "exhaustive"),
        "code_size": may_be.above_zero(1000),
        "decoding": may_be.one_of("loss", "hamming"),
        "n_jobs": may_be.N_JOBS,
        "random_state": may_be.RANDOM_STATE,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Choose the book and fit the members. Rows of weight zero are left out altogether."""
        may_be.check_parameters(self, self._allowed)
        routed, member, kind = self._route("fit", fit_params), self._fresh_member(), self._kind()
        X, training = self._read_training(X, y, sample_weight)
        check_outputs(y, training, several=False)
        rng = np.random.default_rng(draw_seeds(self.random_state, 1))
        book = self._choose_book(int(training.y.max()) + 1, rng)
        seeds = rng.integers(2**31 - 1, size=book.shape[1:])
        whole = self._whole_bag(X, training)
        if takes_weights := self._member_takes_weights():
            whole = whole.replace(weights=training.weights)  # Unscaled, as a plain fit would get them.
        draw = _Relabel(whole, book, seeds, takes_weights)
        plan = Plan(member, X, replace(training, classes=SIDES), seeds, draw, False, routed and routed["fit"])
        self._adopt_code(kind.fit(plan._replace(n_jobs=self.n_jobs))[0], training.classes, book)
        return self

    def _choose_book(self, n_classes: int, rng: np.random.Generator) -> np.ndarray:
        """Its rows are by place, not by name, so renaming classes changes no code word."""
        if n_classes < 2:
            raise ValueError("OutputCodeClassifier needs two or more classes, but y has just one class.")
        if self.code != "exhaustive":
            return random_book(n_classes, self.code, int(n_classes * self.code_size), rng)
        if self.code_size != _USUAL_SIZE:
            raise ValueError("code_size cannot be set with code='exhaustive', whose length the classes fix.")
        return exhaustive_book(n_classes)

    def _adopt_code(self, members: Members, classes: Any, book: np.ndarray) -> None:
        self._adopt(members, classes)
        apart = distances(book)
        self._book, self.code_book_ = book, book[classes.places[0]].astype(np.float64)
        self.code_distance_ = int(apart.min())
        # Each member that parts two classes estimates the same odds between them, so it is their mean that counts.
        self._sharpness = np.count_nonzero(book) / len(book) / apart.mean()

    def _shares(self, table: Any) -> np.ndarray:
        """Probabilities, as `Classes` reads them."""
        may_be.check_parameters(self, {"decoding": self._allowed["decoding"]})  # It can be changed after `fit`.
        losses = np.zeros((len(self._book), table.shape[0]))
        for column, odds in zip(self._book.T, self._members.log_odds(table, self.n_jobs), strict=True):
            if_first, if_second = column_losses(odds, self.decoding)
            for own, side in zip(losses, column.tolist(), strict=True):
                if side:
                    own += if_second if side > 0 else if_first
        # A mean over the class's own columns, since a sum would favour the classes that a sparse book uses least.
        losses /= np.count_nonzero(self._book, axis=1)[:, None]
        shares = softmax(np.multiply(losses.T, -self._sharpness, order="C"), axis=1)
        return shares[:, 1:] if self._classes.width == 1 else shares

    def predict(self, X: Any) -> np.ndarray:
        """The class of the nearest code word. A tie goes to the class that weighed more in training."""
        shares = self._shares(self._read(X))
        return self._classes.predictions(shares, 1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """By row and class, in the order of `classes_`: a softmax of how near each code word is."""
        shares = self._shares(self._read(X))
        return self._classes.probabilities(shares, 1)[0]

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        shares = self._shares(self._fitted().read_one(record))
        return self._classes.predictions(shares, 1)[0]

    def predict_proba_one(self, record: Any) -> np.ndarray:
        """`predict_proba` for one dict or 1-D array."""
        shares = self._shares(self._fitted().read_one(record))
        return self._classes.probabilities(shares, 1)[0][0]
