"""Every key of a run, with its type, default and help. The YAML files in `configs/` override these defaults."""

import os
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from fsl.arguments import PATH, Fraction, Record, path_setting, setting
from fsl.data.source import Source
from fsl.episodes.spec import TaskSpec, is_own


class DataConfig(Source):
    split: str | None = path_setting(
        None, "A JSON file that gives [another split](data.md#another-split) of the classes"
    )

    @property
    def is_own(self) -> bool:
        return is_own(vars(self))


class OptimizerConfig(Record):
    name: Literal["adam", "adamw", "sgd", "muon"] = setting(
        "adam",
        "`adam`, `adamw`, `sgd` or `muon`. `muon` uses Muon for convolution kernels and AdamW for all other weights",
    )
    lr: PositiveFloat = setting(0.001, "The learning rate")
    weight_decay: NonNegativeFloat = setting(0.0, "The optimiser's weight decay")
    momentum: Fraction = setting(0.9, "The momentum. Only `sgd` and `muon` use it")
    schedule: Literal["constant", "halve", "one_cycle"] = setting(
        "constant", "The learning-rate schedule: `constant`, `halve` or `one_cycle`"
    )
    halve_every: PositiveInt = setting(
        15000, "With `optimizer.schedule=halve`, the number of steps between halvings of the learning rate"
    )

    @property
    def has_momentum(self) -> bool:
        return self.name in ("sgd", "muon")


class TrainerConfig(Record):
    """Arguments of Lightning's Trainer. The others are set by fsl or count epochs, which a run does not have."""

    max_steps: NonNegativeInt = setting(
        0, "The number of training steps, not counting pre-training. A method that does not train ignores it"
    )
    val_check_interval: PositiveInt = setting(
        50, "The number of steps between validations. Step 0 and the last step are also validated"
    )
    log_every_n_steps: NonNegativeInt = setting(10, "The number of steps between logged losses. 0 logs none")
    accelerator: str = setting(
        "auto", "The kind of device. `auto` uses a GPU if there is one: see [Devices](devices.md)"
    )
    devices: PositiveInt | Literal["auto", -1] | list[NonNegativeInt] = setting(
        1, "The number of devices on each machine, or a list of their indices"
    )
    num_nodes: PositiveInt = setting(1, "The number of machines")
    strategy: str = setting("auto", "`auto` or `ddp`. Runs with several processes always use DDP")
    precision: str = setting(
        "auto",
        "`auto`, `32-true`, `bf16-mixed` or `16-mixed`. `auto` uses `bf16-mixed` when a backbone is trained on "
        "hardware that supports bf16 (an Intel CPU needs AMX), and `32-true` otherwise. `bf16-true`, `16-true` and "
        "`64-true` are not supported",
    )
    enable_progress_bar: bool = setting(True, "Show a progress bar")
    deterministic: bool | Literal["warn"] | None = setting(
        None,
        "Use deterministic kernels in every stage. If an operator has none, the run stops at the first step and "
        "names it. `warn` only warns",
    )
    gradient_clip_val: NonNegativeFloat | None = setting(None, "Clip gradients at this value")
    gradient_clip_algorithm: Literal["norm", "value"] | None = setting(
        None, "Clip the gradient's `norm`, or each `value`"
    )
    max_time: str | None = setting(None, "Stop training after this time, given as `DD:HH:MM:SS`")
    benchmark: bool | None = setting(None, "Let cuDNN search for the fastest kernels")
    detect_anomaly: bool | None = setting(None, "Turn on autograd's anomaly detection")
    profiler: str | None = setting(None, "The name of a Lightning profiler, such as `simple`")
    sync_batchnorm: bool | None = setting(
        None, "Synchronise batch norm across GPUs. By default, the layers that are being trained are synchronised"
    )
    enable_model_summary: bool | None = setting(None, "Print Lightning's summary of the model")
    num_sanity_val_steps: int | None = setting(
        None, "The number of validation batches that Lightning runs as a check before training. By default it runs none"
    )


class AugmentConfig(Record):
    crop: NonNegativeInt = setting(
        4, "The padding for random crops, in pixels. Crop, flip and jitter are drawn separately for each image"
    )
    flip: bool = setting(True, "Flip images horizontally at random")
    jitter: Fraction = setting(0.4, "The strength of colour jitter")


class PretrainConfig(Record):
    """Pre-training of the backbone by classification. TRPN's authors give no recipe, so the defaults are ours."""

    epochs: NonNegativeFloat = setting(
        60.0,
        "The number of epochs for which the backbone is pre-trained as a classifier, when `backbone.mode` is "
        "`frozen` or `finetune`",
    )
    batch_size: Annotated[int, Field(ge=2)] = setting(128, "The number of images in a pre-training step")
    seed: NonNegativeInt = setting(
        0, "The seed for pre-training. It is separate from `seed`, so runs that differ only in `seed` share a backbone"
    )
    label_smoothing: Fraction = setting(0.1, "Label smoothing for the pre-training loss")
    size: Annotated[int, Field(ge=20)] | None = setting(
        None, "The image size for pre-training, in pixels, if it is to be smaller than `data.size`"
    )
    small_size: Annotated[int, Field(ge=20)] | None = setting(
        None, "A smaller image size, in pixels, for the first steps of pre-training"
    )
    small_share: Fraction = setting(0.0, "The fraction of the pre-training steps that use `pretrain.small_size`")
    zoom: Annotated[float, Field(gt=0, le=1)] = setting(
        1.0, "If below 1, pre-train on a random crop of each image that covers at least this fraction of its area"
    )
    validations: PositiveInt = setting(10, "The number of validations during pre-training")
    val_episodes: PositiveInt = setting(200, "The number of episodes in each validation during pre-training")
    optimizer: OptimizerConfig = OptimizerConfig(name="adamw", lr=0.003, weight_decay=0.05, schedule="one_cycle")
    augment: AugmentConfig = AugmentConfig()


class Component(Record):
    """A class or function to call. Any other keys in the section are its arguments."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)

    name: str = setting(..., "Set in its YAML file: the name under which results record it")
    target: str = setting(..., "Set in its YAML file: the import path of its class or function", alias="_target_")

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class BackboneConfig(Component):
    mode: Literal["end_to_end", "frozen", "finetune"] = setting(
        "end_to_end",
        "How the backbone is trained. `end_to_end` trains it together with the head. `frozen` pre-trains it as a "
        "classifier, embeds each image once, and trains only the head. `finetune` pre-trains it, and then trains it "
        "together with the head",
    )
    normalise: bool = setting(True, "Centre and normalise a frozen backbone's features")
    mirror: bool = setting(False, "With a frozen backbone, average the features of each image and its mirror image")
    sizes: list[Annotated[int, Field(ge=20)]] = setting(
        [], "With a frozen backbone, also average in the features of copies resized to these sizes, such as `[52]`"
    )
    trained: bool | None = setting(
        None,
        "Whether your own backbone already has trained weights, in which case it is not pre-trained. By default it "
        "counts as trained if its first layer is the same under two seeds and you have not set `pretrain.epochs`",
    )


class WandbConfig(Record):
    project: str = Field(
        default_factory=lambda: os.environ.get("WANDB_PROJECT", "fsl"),
        description="The W&B project. The environment variable `WANDB_PROJECT` changes the default",
    )
    entity: str | None = setting(None, "The W&B user or team")
    group: str | None = setting(None, "The W&B group. A table uses its own name")
    pictures: bool = setting(
        True, "Log [pictures](dashboards.md) of the results. A table's runs skip them by default, to save time"
    )
    artifact: bool = setting(False, "`true` logs `best.ckpt` as an artifact")


class About(Record):
    """How a method is presented. These keys do not affect a run's result."""

    title: str = setting("", "Set in a method's YAML file: its title in tables. No `about` key affects a run's result")
    preset: bool = setting(False, "Set in a method's YAML file: `true` leaves it out of tables with `methods=all`")
    ours: bool = setting(False, "Set in a method's YAML file: `true` marks it as fsl's own addition to a paper's table")
    faster: str | None = setting(None, "Set in a method's YAML file: a shorter recipe to suggest when it runs on a CPU")
    usual_data: Literal["graph", "image"] | None = setting(
        None,
        "Set in a method's YAML file, if it runs on both graphs and images: `image` makes `demo_images` its "
        "default data",
    )
    has_weights: bool = setting(
        True,
        "Set in a method's YAML file: `false` says that the head has no weights, so a table runs it on the same "
        "features as `nearest_mean`. For a class with no YAML file, fsl detects this",
    )


class RunConfig(Record):
    """Each method has its own defaults for the optimiser, schedule and backbone. Add `--cfg job` to a command to print
    all its values.
    """

    unlisted: ClassVar = ("test_data.",)

    seed: NonNegativeInt = setting(0, "The seed for the episodes, the initial weights and every other random draw")
    out: str | None = path_setting(
        None, "The run's folder. By default it is a folder in `runs/` that is named after the settings"
    )
    checkpoint: str | None = path_setting(
        None,
        "A saved run to evaluate: its folder or a `.ckpt` file. You can evaluate it on other data or under "
        "another protocol",
    )
    train: bool = setting(True, "`false` skips training and evaluates `checkpoint`")
    budget: Literal["full", "quick"] = setting("full", "`full`, or `quick` for the method's shortened schedule")
    threads: PositiveInt | None = setting(
        None,
        "The number of PyTorch threads. Graph runs use one, so that their scores do not depend on the number of "
        "cores. A single-threaded run flushes denormal numbers to zero",
    )
    save_every: NonNegativeFloat = setting(30.0, "The number of seconds between checkpoints")
    patience: PositiveInt | None = setting(
        None, "Stop after this many validations without improvement. The validation at step 0 does not count"
    )
    svd_width: PositiveInt | None = setting(
        None, "Reduce a graph's features to this many dimensions by SVD. With `test_data` the default is 512"
    )
    logger: Literal["wandb", "none"] = setting("wandb", "`wandb` or `none`")
    report: bool = setting(False, "`true` writes `report.html`. You can also add it to the command of a finished run")
    wandb: WandbConfig
    about: About
    data: DataConfig = setting(
        ..., "A [data set](data.md), or `graph`, `images` or `features` for [your own](file-formats.md)"
    )
    test_data: DataConfig | None = setting(
        None, "Test on another data set. It takes the same keys as `data`, such as `test_data.path`"
    )
    task: TaskSpec
    method: Component = setting(..., "A [method](#choices), or your own class, as `my_methods.Cosine`")
    optimizer: OptimizerConfig
    trainer: TrainerConfig
    encoder: Component | None = setting(
        None,
        "For graphs: an [encoder](encoders.md#on-graphs), or your own class or function. By default each method uses "
        "its own",
    )
    backbone: BackboneConfig | None = setting(
        None,
        "For images: a [backbone](encoders.md#on-images), your own class or function, or the hub name or folder of a "
        "pretrained model",
    )
    augment: AugmentConfig | None = None
    pretrain: PretrainConfig | None = None

    @property
    def parts(self) -> dict[str, Component]:
        """The components that the run builds, by section."""
        parts = {"method": self.method, "encoder": self.encoder, "backbone": self.backbone}
        return {section: part for section, part in parts.items() if part}

    # These two keys select config files, and are not stored with the run.
    exp: str | None = setting(
        None, "An [experiment](#choices), which sets several of these keys. Write it as `+exp=`", exclude=True
    )
    config_dir: str | None = setting(
        None,
        "A folder of your own config files, laid out like `configs/`. Their names must differ from those of fsl's "
        "files",
        exclude=True,
        json_schema_extra=PATH,
    )

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
