"""What every method provides and declares."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from fsl import migrations
from fsl.arguments import recorded
from fsl.data.graphs.graph import Graph
from fsl.encoders.base import Encoder
from fsl.encoders.image import FrozenEncoder, as_encoder
from fsl.encoders.propagated import Propagated
from fsl.encoders.sgc import Sgc
from fsl.episodes.spec import TaskSpec
from fsl.episodes.task import Task
from fsl.errors import FslError, term


class Method(nn.Module):
    """A few-shot classifier: `embed` turns items into vectors, and `forward` classifies each task's queries.

    `embed` treats each item alone, so evaluation runs it once per item. `forward` and `loss` receive
    tasks of those embeddings. A method with no trainable parameter is scored without training.

    A head passes its `encoder` to this class, and can then use it as `self.encoder`, with its width as `dim`. It
    runs on graphs, images and saved features alike. A graph method takes a `graph`, and may embed in its own way.

    Dimension names: tasks, way, supports (all classes' together), queries (likewise), items, dim.

    Args:
        encoder: any module from items to vectors that has a `dim`, or a graph, for which `usual_encoder` builds one.
            Images are normalised by its own `mean` and `std`, or else by ImageNet's. Wrap it in a `FrozenEncoder` to
            train the head alone.
    """

    version: int = 1
    """Increase it when a built-in method's behaviour changes, so that its stored results are not reused."""

    transductive: bool = False
    """Whether a query's answer may depend on the other queries."""

    sees: tuple[str, ...] = ()
    """What its answers depend on although they should not, among "query_order" and "class_order"."""

    way: int | None = None
    """Set by a method that has one output for each class, and so works for no other number of classes."""

    needs_balanced_training: bool = False
    """Whether its loss needs equally many queries of each class."""

    needs_features: bool = True
    """If false, it can work on a graph's edges alone."""

    learns_from_tasks: bool = True
    """If false, it is trained once for all pool sizes, and that training is cached."""

    leaves_weights_unused: bool = False
    """Whether a step's loss may leave some weights without a gradient. DDP is then told to look for them."""

    training_settings: tuple[str, ...] = ()
    """The arguments that affect training alone. A checkpoint is rejected if any other argument differs."""

    encoder: Encoder

    def __init__(self, encoder: nn.Module | Graph | None = None) -> None:
        super().__init__()
        self._encodes = encoder is not None
        if encoder is not None:
            self.encoder = self.usual_encoder(encoder) if isinstance(encoder, Graph) else as_encoder(encoder)
        self.seen_classes: list[dict[str, Any]] = []  # the classes that its weights were trained or chosen on
        self.register_load_state_dict_pre_hook(_rename_weights)

    def __init_subclass__(cls) -> None:
        if "__init__" in vars(cls):
            cls.__init__ = recorded(cls.__init__)  # type: ignore[method-assign]

    @classmethod
    def usual_encoder(cls, graph: Graph) -> Encoder:
        """The encoder to use when a graph is passed instead of one. By default it is a two-hop `Sgc`, 64 wide."""
        return Sgc(graph, 64, hops=2)

    def embed(self, items: Tensor) -> Tensor:
        """Node ids, images or saved vectors, (items, ...) → (items, dim). By default it is the encoder.

        A method that has no encoder and keeps this default receives the items themselves in `forward`.
        """
        return self.encoder(items) if self._encodes else items

    def forward(self, task: Task) -> Tensor:
        """Logits, (tasks, queries, way)."""
        raise NotImplementedError

    def loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        """The named parts of the training loss, which is their sum. `query_labels` is (tasks, queries)."""
        return {"query": cross_entropy(self(task), query_labels)}

    def raw_loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        """The loss for a task of raw items. Override it if training has no use for `embed`."""
        return self.loss(task.map(self.embed), query_labels)

    def validation_tasks(self, step: int) -> int:
        """How many labelled validation tasks `outer_loss` needs at this step. Only a bilevel method has any."""
        return 0

    def outer_loss(self, task: Task, query_labels: Tensor, held_out: Task, held_out_labels: Tensor) -> Tensor:
        """A further part of the loss, from a training task and validation tasks of raw items."""
        raise NotImplementedError

    def predict(self, task: Task) -> Tensor:
        """Logits for a task of raw items."""
        return self(task.map(self.embed))

    def check(self, task: TaskSpec) -> None:
        """Raise FslError, before any training, if the method cannot handle such tasks."""
        name = type(self).__name__
        if self.way not in (None, task.way):
            raise FslError(
                f"{name} has one output for each of {self.way} classes, so it cannot do {task.way} ({term('way')})."
            )
        if self.needs_balanced_training and task.train_queries != "balanced":
            raise FslError(f"{name} mixes tasks position by position. Set {term('train_queries')}=balanced.")

    def tasks_at_once(self, items: int) -> int:
        """How many tasks of this many items evaluation may pass to `forward` together."""
        return max(1, min(2**14, 2**23 // (self.encoder.dim if self._encodes else 1)) // items)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The optimiser's groups. One may set its own `lr` or `weight_decay`."""
        return [{"params": [p for p in self.parameters() if p.requires_grad]}]

    @property
    def embeds_once(self) -> bool:
        return not (self._encodes and self.encoder.on_demand)

    @property
    def trains(self) -> bool:
        return any(p.requires_grad for p in self.parameters())


class TrainingFree(Method):
    """A head with nothing to learn. It assumes that its encoder is trained already, and works on a frozen copy."""

    def __init__(self, encoder: nn.Module | Graph, normalise: bool = True) -> None:
        super().__init__(encoder if isinstance(encoder, Graph) else frozen(encoder, normalise=normalise))

    @classmethod
    def usual_encoder(cls, graph: Graph) -> Encoder:
        return Propagated(graph)


def frozen(encoder: nn.Module, *, normalise: bool = True) -> Encoder:
    return encoder if isinstance(encoder, Encoder) and encoder.frozen else FrozenEncoder(encoder, normalise=normalise)


def one_of(graph: Graph | nn.Module | None, encoder: nn.Module | None) -> Graph | nn.Module:
    """Return whichever was given, for a head that takes a graph or an encoder first, and also `encoder=`."""
    if encoder is None and graph is not None:
        return graph
    if encoder is None or isinstance(graph, nn.Module):
        raise TypeError("Give a graph or an encoder, and no second encoder.")
    return encoder


def refuse_beside(encoder: Encoder, **settings: tuple[Any, Any]) -> None:
    """Reject settings of the method's own encoder, which `encoder` replaces. Each is given as (value, default)."""
    for name, (value, default) in settings.items():
        if value != default and (name, value) != ("hidden", encoder.dim):
            raise FslError(
                f"{term(name, 'method')}={value} is for the method's own encoder. Leave it out, or set it on yours."
            )


def _rename_weights(method: Method, weights: dict[str, Any], prefix: str, *_: Any) -> None:
    migrations.rename_weights(weights, prefix, {name for name, _ in method.named_children()})


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean over tasks and queries, for logits (tasks, queries, way) and hard or soft labels."""
    # With the classes on the middle axis, the softmax vectorises over queries rather than over five classes.
    targets = labels.mT if labels.is_floating_point() else labels
    if logits.is_cpu:
        return F.cross_entropy(logits.mT, targets)
    return F.cross_entropy(logits.mT, targets, reduction="none").mean()  # CUDA's own mean is not deterministic.
