"""Ways to show a table to a learner. Each is learned from one member's own training rows, and from no others.

A function here takes a lesson, and gives the lesson as it is then seen, and a feature that does the same to new rows.
A feature is a dataclass of arrays, which is called with a matrix.
"""

from collections.abc import Callable
from functools import partial

from ensemblage.auto.features.means import Crosses, Ordering, learn_crosses, learn_ordering
from ensemblage.auto.features.neighbours import Neighbours, learn_neighbours
from ensemblage.auto.features.pairs import Pairs, learn_pairs
from ensemblage.auto.features.scaled import Scaled, learn_scaled
from ensemblage.auto.features.thin import Thin, learn_thin
from ensemblage.auto.lesson import Lesson
from ensemblage.columns import Matrix

Feature = Callable[[Matrix], Matrix]

FEATURES: dict[str, Callable[[Lesson], tuple[Lesson, Feature | None]]] = {
    "pairs": learn_pairs,
    "crosses": learn_crosses,
    "ordering": learn_ordering,
    "neighbours": learn_neighbours,
    "thin": learn_thin,
    **{form: partial(learn_scaled, form=form) for form in ("range", "standard", "rank", "ramps")},
}
KINDS = (Pairs, Crosses, Ordering, Neighbours, Scaled, Thin)
