"""Every setting of a run, with its type and range. The defaults are in `configs/`."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from fsl.errors import FslError

Way = Annotated[int, Field(ge=2)]
Share = Annotated[float, Field(ge=0, le=1)]
Protocol = Literal["balanced", "independent", "dirichlet"]
PROTOCOLS: tuple[Protocol, ...] = ("balanced", "independent", "dirichlet")

# Lightning's other Trainer arguments are set by fsl itself, or count epochs, which a run does not have.
TRAINER_KEYS = frozenset(
    {
        "accelerator",
        "benchmark",
        "detect_anomaly",
        "deterministic",
        "devices",
        "enable_model_summary",
        "enable_progress_bar",
        "gradient_clip_algorithm",
        "gradient_clip_val",
        "log_every_n_steps",
        "max_steps",
        "max_time",
        "num_nodes",
        "num_sanity_val_steps",
        "precision",
        "profiler",
        "strategy",
        "sync_batchnorm",
        "val_check_interval",
    }
)


def listed(value: Any) -> list[Any]:
    """A list without repeats, from a list, from text such as a,b or [a,b], or from one value."""
    if isinstance(value, str):
        value = [word.strip(" '\"") for word in value.strip("[]").split(",") if word.strip()]
    return list(dict.fromkeys(value)) if isinstance(value, list | tuple) else [value]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Columns(Section):
    id: str = "id"
    label: str = "label"
    text: str = "text"
    source: str = "source"
    target: str = "target"
    ignore: Annotated[list[str], BeforeValidator(listed)] = []


class DataConfig(Section):
    name: str
    kind: Literal["graph", "image"]
    format: Literal["generated", "gpn", "npz", "cora70", "images", "omniglot", "features", "own"]
    path: str | None = None
    split: str | None = None
    folder: str | None = None
    url: str | None = None
    files: dict[str, str | None] = {}
    verify: bool = True
    class_counts: tuple[int, int, int] | None = None
    size: PositiveInt = 84
    rotations: bool = False
    pattern: str | None = None
    columns: Columns | None = None


class TaskConfig(Section):
    way: Way
    shot: PositiveInt
    query: PositiveInt
    train_way: Way | None
    train_query: PositiveInt | None
    train_tasks: PositiveInt | None
    per_step: PositiveInt | None
    val_episodes: PositiveInt
    test_episodes: PositiveInt | None
    queries: Protocol
    train_queries: Protocol
    all_protocols: bool | None
    labelled: Annotated[float, Field(gt=0, le=1)]
    keep_unlabelled: bool


class OptimizerConfig(Section):
    name: Literal["adam", "adamw", "sgd"]
    lr: PositiveFloat
    weight_decay: NonNegativeFloat
    momentum: Share
    schedule: Literal["constant", "halve", "one_cycle"]
    halve_every: PositiveInt


class TrainerConfig(Section):
    model_config = ConfigDict(extra="allow")

    max_steps: NonNegativeInt
    val_check_interval: PositiveInt
    log_every_n_steps: PositiveInt
    accelerator: str
    devices: PositiveInt | Literal["auto", -1] | list[NonNegativeInt]
    num_nodes: PositiveInt
    strategy: str
    precision: str
    enable_progress_bar: bool


class AugmentConfig(Section):
    crop: NonNegativeInt
    flip: bool
    jitter: Share


class PretrainConfig(Section):
    epochs: NonNegativeFloat
    batch_size: Annotated[int, Field(ge=2)]
    seed: NonNegativeInt
    label_smoothing: Share
    small_size: Annotated[int, Field(ge=20)] | None
    small_share: Share
    validations: PositiveInt
    val_episodes: PositiveInt
    optimizer: OptimizerConfig
    augment: AugmentConfig


class Component(Section):
    """A class to build. Its other keys are that class's arguments."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)

    name: str
    target: str = Field(alias="_target_")

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class BackboneConfig(Component):
    mode: Literal["end_to_end", "frozen", "finetune"]
    normalise: bool
    mirror: bool = False


class WandbConfig(Section):
    project: str
    entity: str | None
    group: str | None
    pictures: bool = True
    artifact: bool = False


class About(Section):
    """How a method is presented. None of it affects a result."""

    title: str = ""
    preset: bool = False
    ours: bool = False
    faster: str | None = None


class RunConfig(Section):
    seed: NonNegativeInt
    out: str | None
    checkpoint: str | None
    train: bool
    budget: Literal["full", "quick"]
    threads: PositiveInt | None
    save_every: NonNegativeFloat = 30.0
    patience: PositiveInt | None
    svd_width: PositiveInt | None
    logger: Literal["wandb", "none"]
    report: bool = False
    wandb: WandbConfig
    about: About
    data: DataConfig
    test_data: DataConfig | None
    task: TaskConfig
    method: Component
    optimizer: OptimizerConfig
    trainer: TrainerConfig
    backbone: BackboneConfig | None = None
    augment: AugmentConfig | None = None
    pretrain: PretrainConfig | None = None

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def invalid(error: ValidationError, *prefix: str) -> FslError:
    """The first of pydantic's complaints, by the key that the user would type."""
    first = error.errors()[0]
    # A union's branches add their own names to the location.
    parts = [str(part) for part in (*prefix, *first["loc"]) if str(part).replace("_", "").isalnum()]
    key = ".".join(parts)
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return FslError(f"Unknown key '{key}'. See --help.")
    if first["type"].startswith("missing"):
        return FslError(f"{key} is not set. Give it a value.")
    return FslError(f"{key}={first['input']} is not valid. {first['msg']}.")
