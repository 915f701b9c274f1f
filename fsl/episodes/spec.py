"""The shape and number of a data module's episodes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from fsl.arguments import Record, setting
from fsl.errors import FslError, term

Way = Annotated[int, Field(ge=2)]
Protocol = Literal["balanced", "independent", "dirichlet"]
PROTOCOLS: tuple[Protocol, ...] = ("balanced", "independent", "dirichlet")
DIRICHLET_ALPHA = 2.0  # that of Veilleux et al. 2021
Concentration = Annotated[
    float, Field(gt=0), BeforeValidator(lambda alpha: DIRICHLET_ALPHA if alpha is None else alpha)
]


def is_own(source: Mapping[str, Any]) -> bool:
    """Whether a data set, by its `name` and `format`, is a user's rather than a benchmark. One with neither is."""
    return not source or source["format"] == "own" or source["name"] == "features"


def usual_train_queries(source: Mapping[str, Any]) -> Protocol:
    """A transductive method learns the balance of its training queries, which only the benchmarks' queries have."""
    return "independent" if is_own(source) else "balanced"


class TaskSpec(Record):
    way: Way = setting(5, "Classes in an episode")
    shot: PositiveInt = setting(..., "Supports of each class")
    query: PositiveInt = setting(..., "Queries of each class, or their mean number if they are not balanced")
    train_way: Way | None = setting(None, "`task.way` for training alone")
    train_query: PositiveInt | None = setting(None, "`task.query` for training alone")
    train_tasks: PositiveInt | None = setting(..., "The size of the fixed training pool. `null` draws fresh episodes")
    per_step: PositiveInt | None = setting(..., "Episodes in a step. `null` is the whole pool")
    val_episodes: PositiveInt = setting(..., "Episodes in each validation")
    test_episodes: PositiveInt | None = setting(
        ..., "Episodes in the test. `null` leaves the test classes unseen, for tuning"
    )
    queries: Protocol = setting(
        "balanced",
        "The [query protocol](trpn.md#the-three-query-protocols) at test: `balanced`, `independent` or `dirichlet`",
    )
    train_queries: Protocol = setting(
        "balanced",
        "The protocol in training and validation. It is `balanced` on graphs and the image benchmarks, and "
        "`independent` on your own images or features",
    )
    dirichlet_alpha: Concentration = setting(
        DIRICHLET_ALPHA, "The α of `dirichlet` queries. The smaller it is, the more uneven their classes are"
    )
    all_protocols: bool | None = setting(None, "Test under all three. By default, transductive methods are")
    labelled: Annotated[float, Field(gt=0, le=1)] = setting(
        1.0, "The share of the support that has labels. For images only"
    )
    keep_unlabelled: bool = setting(
        True, 'Keeping the rest of the support is TRPN\'s "Semi", and dropping it "LabeledOnly"'
    )

    def unlabelled_shots(self) -> int:
        """How many of each class's supports have no label."""
        labelled = self.labelled * self.shot
        if abs(labelled - round(labelled)) > 1e-3 * self.shot or round(labelled) < 1:
            raise FslError(
                f"{term('labelled')}={self.labelled} of {term('shot')}={self.shot} is not a whole number. Change one."
            )
        return self.shot - round(labelled)
