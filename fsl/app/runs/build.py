"""Build the data modules and the method that a config describes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fsl import named
from fsl.app.runs import checkpoints
from fsl.app.runs.provenance import provenance
from fsl.app.settings.schema import DataConfig, RunConfig
from fsl.data.catalogue import load_source
from fsl.data.features.module import FeatureDataModule
from fsl.data.graphs.graph import Graph
from fsl.data.graphs.module import GraphDataModule
from fsl.data.images.module import ImageDataModule
from fsl.data.module import EpisodeDataModule
from fsl.data.seen import keep_unseen, refuse_seen, seen_in
from fsl.encoders.image import FrozenEncoder
from fsl.errors import FslError
from fsl.files import digest
from fsl.methods import build
from fsl.methods.base import Method
from fsl.methods.build import Shape
from fsl.migrations import DATA


@dataclass(frozen=True)
class RunData:
    """A run trains and validates on `source`, and tests on `target`. They differ only if `test_data` is set."""

    config: RunConfig
    source: EpisodeDataModule
    target: EpisodeDataModule

    @cached_property
    def sha256(self) -> str:
        classes = self.source.classes | {"test": self.target.classes["test"]}
        return digest([self.source.dataset.sha256, self.target.dataset.sha256, classes])

    @property
    def shape(self) -> Shape:
        sampler = self.source.sampler("train")
        queries, classes = sampler.way * sampler.query, len(sampler.members)
        return Shape(way=sampler.way, queries=queries, classes=classes, features=_width(self.source))

    def check(self, method: Method) -> None:
        """Raise FslError if a split is too small for the task. A method that does not train needs only test classes."""
        if self.config.train:
            self.source.check(*(split for split in ("train", "val") if method.trains or self.source.classes[split]))
        self.target.check("test")


def data_options(config: RunConfig) -> dict[str, Any]:
    """Return the keyword arguments for a data module."""
    augment = config.augment.model_dump() if config.augment and config.data.format != "features" else {}
    return {"seed": config.seed, **config.task.model_dump(), **augment}


def _data_module(config: RunConfig, data: DataConfig) -> EpisodeDataModule:
    cls = (
        GraphDataModule if data.kind == "graph" else FeatureDataModule if data.format == "features" else ImageDataModule
    )
    return cls(load_source(data, config.svd_width), split=data.split, **data_options(config))


def _width(data: EpisodeDataModule) -> int:
    inputs = data.dataset.inputs
    return (inputs.features if isinstance(inputs, Graph) else inputs).shape[-1]


def open_data(config: RunConfig, saved: checkpoints.Checkpoint | None = None) -> RunData:
    """Load a run's data, and check that its test classes are unseen. `saved` is the checkpoint to evaluate, if any."""
    source = target = _data_module(config, config.data)
    if config.test_data:
        target = _data_module(config, config.test_data)
    # The classes seen by the weights under test: the checkpoint's, or those that this run will train.
    seen = saved["fsl"]["seen"] if saved else [seen_in(source)]
    if target is not source or saved:
        if target is not source or not (saved and _is_its_own_split(saved, target)):
            keep_unseen(seen, target)
        who, key = "The checkpoint was" if saved else "This run would be", "test_data" if config.test_data else "data"
        refuse_seen(seen, target, who, f"{key}.split")
    return RunData(config, source, target)


def _is_its_own_split(saved: checkpoints.Checkpoint, data: EpisodeDataModule) -> bool:
    """Whether `saved` never trained and has exactly this data and split. It then keeps its own test classes."""
    record, sha256 = saved["fsl"], data.dataset.sha256
    return not record["seen"] and record["identity"].get(DATA) == digest([sha256, sha256, data.classes])


def _graph(inputs: Any) -> Graph | None:
    return inputs if isinstance(inputs, Graph) else None


def _ready(method: Method, config: RunConfig) -> Method:
    method.check(config.task)
    if config.backbone and isinstance(encoder := getattr(method, "encoder", None), FrozenEncoder):
        backbone = config.backbone
        encoder.cache_key = digest([backbone.target, backbone.arguments, provenance("backbone", backbone)])
    return method


def build_method(config: RunConfig, shape: Shape, inputs: Any) -> Method:
    """Build an untrained method, whose weights depend only on the seed. For a graph method, `inputs` is the graph."""
    method = build.build_method(config.plain(), shape, _graph(inputs))
    for part in filter(None, (config.encoder, config.backbone)):
        named.mark_used(part.target)
    return _ready(method, config)


def fresh_method(data: RunData) -> Method:
    return build_method(data.config, data.shape, data.source.dataset.inputs)


def restore_method(saved: checkpoints.Checkpoint, data: RunData) -> Method:
    """Rebuild a checkpoint's method for the data that it will be tested on."""
    config, shape, features = data.config, saved["fsl"]["shape"], _width(data.target)
    graph = _graph(data.target.dataset.inputs)
    if features != shape["features"] and saved["state_dict"]:
        name = data.target.dataset.name
        advice = "To move between graphs, train with svd_width=512." if graph else "Use its own data."
        raise FslError(f"The checkpoint takes {shape['features']} features, and {name} has {features}. {advice}")
    return _ready(build.restore_method(config.plain(), shape, checkpoints.weights_of(saved), graph), config)
