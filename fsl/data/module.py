"""The base of the LightningDataModules: splits, samplers and loaders."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from pydantic import ValidationError
from torch import Tensor

from fsl.arguments import invalid
from fsl.console import say
from fsl.data.dataset import Dataset
from fsl.data.loaders import EvaluationLoader, TrainingLoader, rank_and_size
from fsl.data.splits import Split, resolve_split
from fsl.episodes.batches import CPU, ItemSet, TrainingBatch
from fsl.episodes.episodes import UNLABELLED, Episodes
from fsl.episodes.sampler import Sampler
from fsl.episodes.seeds import derive, generator
from fsl.episodes.spec import PROTOCOLS, Protocol, TaskSpec
from fsl.episodes.task import Task, send
from fsl.errors import FslError, term

BATCH_ITEMS = 2**14  # the approximate number of items in an evaluation batch
ITEMS_PER_CLASS = 200  # the most items per training class given to a method that takes statistics from them


class EpisodeDataModule(LightningDataModule):
    """Draws episodes from a data set whose classes are split into training, validation and test classes."""

    items_at_once: int | None = None  # how many items evaluation may embed in one call

    def __init__(self, dataset: Dataset, seed: int, split: Split | None, **task: Any) -> None:
        super().__init__()
        try:
            self.spec = TaskSpec(**task)
        except ValidationError as error:
            raise invalid(error) from None
        self.dataset, self.seed, self._unlabelled = dataset, int(seed), self.spec.unlabelled_shots()
        self.classes = resolve_split(dataset, split, self.seed, self.spec.way)
        self.drew_split = split is None and not dataset.split
        self._method: Any = None  # the method that the episodes are prepared for: see `serve`

    def inputs(self, split: str, items: Tensor, device: torch.device) -> Tensor:
        """Return these items in the form that a method's `embed` takes."""
        raise NotImplementedError

    def members(self, split: str) -> dict[int, np.ndarray]:
        return {c: self.dataset.members[c] for c in self.classes[split]}

    def items(self, split: str) -> np.ndarray:
        return np.sort(np.concatenate(list(self.members(split).values())))

    def sampler(self, split: str, protocol: Protocol | None = None) -> Sampler:
        spec, training = self.spec, split == "train"
        return Sampler(
            self.members(split),
            split,
            self.seed,
            way=spec.train_way or spec.way if training else spec.way,
            shot=spec.shot,
            query=spec.train_query or spec.query if training else spec.query,
            protocol=protocol or (spec.queries if split == "test" else spec.train_queries),
            unlabelled=self._unlabelled,
            keep_unlabelled=spec.keep_unlabelled,
            dirichlet_alpha=spec.dirichlet_alpha,
        )

    def check(self, *splits: str) -> None:
        """Raise FslError if one of these splits has too few classes or items for the task."""
        for split in splits:
            sampler, name = self.sampler(split), self.dataset.name
            way = term("train_way" if split == "train" and self.spec.train_way else "way")
            if not sampler.members and len(self.classes["test"]) == len(self.dataset.class_names):
                raise FslError(
                    f"{way}={sampler.way}, but the {split} split of {name} has only 0 classes: all "
                    f"{len(self.classes['test'])} are test classes. Training needs three splits of that size. "
                    f"Lower it, or give another {term('split')}."
                )
            if sampler.way > len(sampler.members):
                raise FslError(
                    f"{way}={sampler.way}, but the {split} split of {name} has only "
                    f"{len(sampler.members)} classes. Lower it, or give another {term('split')}."
                )
            smallest, items = min(sampler.members.items(), key=lambda entry: len(entry[1]))
            if len(items) < sampler.shot + sampler.query:
                raise FslError(
                    f"Class '{self.dataset.class_names[smallest]}' in the {split} split of {name} has {len(items)} "
                    f"items, too few for {term('shot')}={sampler.shot} plus {term('query')}={sampler.query}. "
                    f"Lower them, or leave the class out with {term('split')}."
                )

    @cached_property
    def pool(self) -> Episodes | None:
        """The fixed training tasks, or None if every task is drawn afresh. A larger pool starts with a smaller one."""
        size = self.spec.train_tasks
        return None if size is None else self.sampler("train").draw(range(size))

    @cached_property
    def val_episodes(self) -> Episodes:
        return self.sampler("val").draw(range(self.spec.val_episodes))

    def test_episodes(self, protocol: Protocol | None = None) -> Episodes:
        return self.sampler("test", protocol).draw(range(self.spec.test_episodes or 0))

    @property
    def tasks_per_step(self) -> int:
        return min(filter(None, [self.spec.per_step, self.spec.train_tasks]), default=1)

    def training_episodes(self, indices: range) -> Episodes:
        """Return the episodes at these positions in the stream of training tasks, which cycles through the pool.

        A method that depends on class order gets new class ids at each position, or it would memorise them.
        """
        if self.pool is None:
            return self.sampler("train").draw(indices)
        whole = len(indices) == len(self.pool) == self.tasks_per_step
        episodes = self.pool if whole else self.pool[torch.tensor(indices) % len(self.pool)]
        if "class_order" not in getattr(self._method, "sees", ()):
            return episodes
        ids = [generator(self.seed, "class ids", index).permutation(episodes.way) for index in indices]
        return episodes.renamed(torch.from_numpy(np.stack(ids)))

    def task(self, split: str, episodes: Episodes, device: torch.device = CPU) -> Task:
        """Return the episodes as a task of raw inputs."""
        task = Task.unchecked(episodes.support, send(episodes.support_labels, device), episodes.query, episodes.way)
        return task.map(lambda items: self.inputs(split, items, device))

    def training_task(self, step: int, device: torch.device) -> tuple[Task, Tensor, float]:
        """Return this rank's tasks for a step, their query labels, and the weight of this rank's loss."""
        size = self.tasks_per_step
        episodes = self.training_episodes(range(step * size, (step + 1) * size))
        return self.task("train", episodes, device), send(episodes.query_labels, device), 1.0

    def batch(self, step: int, device: torch.device = CPU) -> TrainingBatch:
        """Return a step's training batch, which depends only on the seed, the step and the rank."""
        task, labels, weight = self.training_task(step, device)
        seed = derive(self.seed, "step", step, rank_and_size()[0])
        return TrainingBatch(step, seed, task, labels, partial(self._validation_tasks, step), weight)

    def _validation_tasks(self, step: int, count: int, device: torch.device) -> tuple[Task, Tensor]:
        chosen = generator(self.seed, "held out", step).permutation(len(self.val_episodes))[:count]
        episodes = self.val_episodes[torch.from_numpy(chosen)]
        return self.task("val", episodes, device), send(episodes.query_labels, device)

    def serve(self, method: Any) -> None:
        """Prepare the episodes for `method`, or for no method if it is None.

        This checks the task against the method and centres its frozen encoder on the training classes. It is called
        automatically under a Trainer, whether that was given the data module or only its loaders.
        """
        if method is self._method:
            return
        if method is not None:
            method.check(self.spec)
        self._method = method
        encoder = getattr(method, "encoder", None)
        frozen = encoder if hasattr(encoder, "keeps_centre") else None
        self._serve_features(frozen)
        if frozen is not None and frozen.normalise and not frozen.keeps_centre and self.classes["train"]:
            device, items = frozen.centre.device, torch.from_numpy(self.items("train"))
            with torch.no_grad():
                pieces = (self.inputs("train", some, device) for some in items.split(self.items_at_once or len(items)))
                frozen.centre.copy_(torch.cat([frozen.features(piece) for piece in pieces]).mean(dim=0))
        if getattr(method, "wants_training_classes", False) and self.classes["train"]:
            self._fit_on_training_classes(method)

    def _labelled_training_items(self) -> tuple[Tensor, Tensor]:
        """Return a sample of training items and their classes. With a fixed pool, only the pool's labels are used."""
        if (pool := self.pool) is None:
            some = {c: items[:: -(-len(items) // ITEMS_PER_CLASS)] for c, items in self.members("train").items()}
            classes = np.repeat(list(some), [len(items) for items in some.values()])
            return torch.from_numpy(np.concatenate(list(some.values()))).long(), torch.from_numpy(classes)
        labels = torch.cat([pool.support_labels, pool.query_labels], dim=1)
        items, known = torch.cat([pool.support, pool.query], dim=1), labels != UNLABELLED
        pairs = torch.stack([items[known], pool.classes.gather(1, labels.clamp_min(0))[known]]).unique(dim=1)
        return pairs[0], pairs[1]

    def _fit_on_training_classes(self, method: Any) -> None:
        from fsl.data.seen import remember  # avoids a circular import

        if self.spec.train_tasks:
            self.check("train")
        (items, classes), device = self._labelled_training_items(), next(method.buffers()).device
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            pieces = (self.inputs("train", some, device) for some in items.split(self.items_at_once or len(items)))
            embeddings = torch.cat([method.embed(piece) for piece in pieces])
            method.fit_training_classes(embeddings, classes.unique(return_inverse=True)[1])
        remember(method.seen_classes, self)

    def _serve_features(self, frozen: Any) -> None:
        """A hook for a subclass to embed each item once. `frozen` is None unless the encoder is a `FrozenEncoder`."""

    @property
    def _trainers_method(self) -> Any:
        running = self.trainer and self.trainer.state.status == "running"
        method = getattr(self.trainer.lightning_module, "method", None) if self.trainer and running else None
        return method if hasattr(method, "check") else None

    def _serve_the_trainers_method(self) -> None:
        # `setup` is too early for this: it runs before a checkpoint's weights are restored.
        if (method := self._trainers_method) is not None:
            self.serve(method)

    def setup(self, stage: str) -> None:
        self.serve(None)
        if (method := self._trainers_method) is not None:
            method.check(self.spec)

    def teardown(self, stage: str) -> None:
        self.serve(None)

    def train_dataloader(self) -> TrainingLoader:
        self.check("train")
        self._serve_the_trainers_method()
        trainer = self.trainer
        if trainer and trainer.max_steps < 0 < (trainer.max_epochs or 0) and type(trainer.limit_train_batches) is float:
            raise FslError(
                "Episodes never run out, so an epoch has no end. Give the Trainer max_steps, "
                "or a whole number as limit_train_batches."
            )
        # Build batches on the device, so that a GPU can cache and augment the images.
        return TrainingLoader(self, partial(self.batch, device=trainer.strategy.root_device if trainer else CPU))

    def val_dataloader(self) -> EvaluationLoader:
        self.check("val")
        return self._evaluation_loader("val", {"val": self.val_episodes})

    def test_dataloader(self) -> EvaluationLoader:
        """The test episodes under `queries`, and under the other protocols too if `all_protocols` is on.

        By default it is on for transductive methods.
        """
        self._serve_the_trainers_method()
        every = self.spec.all_protocols
        every = getattr(self._method, "transductive", False) if every is None else every
        sets = self._test_set()
        for protocol in [other for other in PROTOCOLS if every and other != self.spec.queries]:
            try:
                sets[f"test_{protocol}"] = self.test_episodes(protocol)
            except FslError as error:  # An extra protocol that does not fit the data should not fail the run.
                say(f"Not scored: {error}")
        return self._evaluation_loader("test", sets)

    def predict_dataloader(self) -> EvaluationLoader:
        return self._evaluation_loader("test", self._test_set())

    def _test_set(self) -> dict[str, Episodes]:
        if not self.spec.test_episodes:
            raise FslError(f"{term('test_episodes')}=None leaves the test classes unseen. Give it a number.")
        self.check("test")
        return {"test": self.test_episodes()}

    def _evaluation_loader(self, split: str, sets: dict[str, Episodes]) -> EvaluationLoader:
        self._serve_the_trainers_method()
        ids = torch.cat([part.flatten() for each in sets.values() for part in (each.support, each.query)]).unique()
        items = ItemSet(ids, partial(self.inputs, split), self.items_at_once)
        size = sets[split].support.shape[1] + sets[split].query.shape[1]
        # Use a multiple of the method's own batch size, so that scores do not depend on the number of ranks.
        piece = getattr(self._method, "tasks_at_once", lambda _: 1)(size)
        return EvaluationLoader(self, sets, items, (self.seed, split), piece * max(1, BATCH_ITEMS // size // piece))
