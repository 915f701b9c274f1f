"""The LightningModule that wraps every method."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.plugins import TorchSyncBatchNorm
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor
from torch.optim import Adam, Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from fsl import migrations
from fsl.data.graphs.graph import Graph
from fsl.data.loaders import EvaluationLoader, TrainingLoader
from fsl.data.module import EpisodeDataModule
from fsl.data.seen import refuse_seen, remember
from fsl.encoders.base import in_eval_mode
from fsl.encoders.image import FrozenEncoder
from fsl.episodes.batches import EvaluationBatch, TrainingBatch
from fsl.episodes.seeds import set_seed
from fsl.episodes.task import Task
from fsl.errors import FslError, term
from fsl.methods.base import Method
from fsl.training import stored
from fsl.training.classify import task_of
from fsl.training.evaluation import Evaluator, evaluating
from fsl.training.metrics import METRICS, EpisodeScores, Scores
from fsl.training.sync_batchnorm import SyncTrainedBatchNorm

PRECISIONS = ("32-true", "bf16-mixed", "16-mixed")


class FewShotModule(LightningModule):
    """Trains and scores a method on the episodes of a data module.

    It logs `train/loss` and each of its parts, and `val/` and `test/` `accuracy` and `macro_f1`, as means over the
    episodes. Validation also runs at the last step. Evaluation is in full precision.

    Args:
        optimizer: makes an optimiser from the method's parameter groups. The default is Adam at 1e-3.
        scheduler: makes a scheduler from the optimiser. It is stepped after every step, or a `ReduceLROnPlateau`
            after every validation.

    Attributes:
        scores: the latest evaluation's scores for each episode, by their prefix.
        logs_every_step: if false, `train/loss` is logged only at the steps that loggers read, and callbacks see the
            latest such value. Logging costs as much as a small graph method's loss.
        image_size: the size to which `classify` resizes images. A command's checkpoint sets it.
    """

    def __init__(
        self,
        method: Method,
        optimizer: Callable[[Iterable], Optimizer] = Adam,
        scheduler: Callable[[Optimizer], LRScheduler] | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(method, Method):
            raise TypeError(f"method must be an instance of a Method, not {method!r}.")
        for name, given in (("optimizer", optimizer), ("scheduler", scheduler or partial)):
            if not callable(given):
                raise TypeError(f"{name} must be a callable that makes one, such as a functools.partial of its class.")
        self.method, self.make_optimizer, self.make_scheduler = method, optimizer, scheduler
        self.scores: dict[str, Scores] = {}
        self.logs_every_step = True
        self.image_size: int | None = None
        self._log_every = 0
        self._served: list[EpisodeDataModule] = []
        self._evaluator = Evaluator()
        self._metrics: dict[str, EpisodeScores] = {}

    @classmethod
    def load_from_checkpoint(
        cls, checkpoint_path: Any, map_location: Any = None, *arguments: Any, graph: Graph | None = None, **kwargs: Any
    ) -> Self:
        """Rebuild the model of a command's checkpoint or run folder, in eval mode and on the CPU.

        A graph method gets the run's graph, unless you pass another `graph`. Your own Trainer's checkpoint needs
        `method=`, as does Lightning's form of this call. A method whose settings are not the checkpoint's is refused.
        """
        if isinstance(checkpoint_path, str | Path) and Path(checkpoint_path).is_dir():
            checkpoint_path = Path(checkpoint_path, "best.ckpt")
        if "method" in kwargs:
            if len(arguments) < 3:
                kwargs.setdefault("weights_only", True)
            return super().load_from_checkpoint(checkpoint_path, map_location, *arguments, **kwargs)
        checkpoint = stored.read(checkpoint_path)
        if "config" not in checkpoint.get("fsl", ()):
            raise FslError(f"{checkpoint_path} was not written by a command. Build its method, and pass it as method=.")
        with torch.random.fork_rng(devices=[]):
            model = cls(stored.rebuilt(checkpoint, graph), **kwargs)
        data = checkpoint["fsl"]["config"]["data"]
        model.image_size = data["size"] if data["kind"] == "image" else None
        return model.to(map_location or "cpu").eval()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["fsl"] = stored.record_of(self.method)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if "fsl" in checkpoint:
            record = migrations.checkpoint(checkpoint)["fsl"]
            stored.check_fit(record, self.method)
            self.method.seen_classes = list(record["seen"])

    def classify(self, support: Any, support_labels: Any, query: Any) -> Tensor:
        """Logits for one task, (queries, classes), with the classes in the sorted order of their labels.

        Items are node ids, vectors, or images (items, 3, height, width) with values from 0 to 255, or as floats from 0
        to 1. Labels are any numbers or names, and classes may have unequal supports. It runs in eval mode.

        >>> from fsl.encoders import Vectors
        >>> from fsl.methods import NearestMean
        >>> model = FewShotModule(NearestMean(Vectors(2)))
        >>> logits = model.classify([[1.0, 0.0], [0.0, 1.0]], ["dog", "cat"], [[0.9, 0.2]])
        >>> sorted(["dog", "cat"])[logits.argmax()]
        'dog'
        """
        task = task_of(support, support_labels, query, self.image_size)
        if self.method.way not in (None, task.way):
            raise FslError(f"This method has one output for each of {self.method.way} classes, and got {task.way}.")
        with evaluating(self.device), in_eval_mode(self):
            return self(task.map(torch.clone).to(self.device))[0]

    def setup(self, stage: str) -> None:
        self._log_every = getattr(self.trainer, "log_every_n_steps", 0)
        if self.trainer.precision not in PRECISIONS:
            raise FslError(
                f"{term('precision')}={self.trainer.precision} is not supported: the weights stay in 32 bits. "
                f"Choose from: {', '.join(PRECISIONS)}."
            )
        if stage == "fit" and not self.method.trains:
            raise FslError(f"{type(self.method).__name__} has nothing to train. Call Trainer.test without fitting.")
        if stage == "fit" and not self.training:  # It came from `load_from_checkpoint`, and Lightning keeps its mode.
            self.train()
        # Lightning has no public way for a module to ask these of the strategy that the user chose.
        strategy = self.trainer.strategy
        if isinstance(strategy, DDPStrategy) and self.method.leaves_weights_unused:
            strategy._ddp_kwargs.setdefault("find_unused_parameters", True)
        if type(getattr(strategy, "_layer_sync", None)) is TorchSyncBatchNorm:
            strategy._layer_sync = SyncTrainedBatchNorm()  # type: ignore[attr-defined]

    def configure_optimizers(self) -> Any:
        optimizer = self.make_optimizer(self.method.parameter_groups())
        if self.make_scheduler is None:
            return optimizer
        scheduler = self.make_scheduler(optimizer)
        schedule = {"scheduler": scheduler, "interval": "step"}
        if isinstance(scheduler, ReduceLROnPlateau):
            every = self.trainer.val_check_interval
            if scheduler.mode != "max" or not isinstance(every, int):
                raise FslError("This scheduler follows val/accuracy. Give it mode='max', and a val_check_interval.")
            schedule |= {"monitor": "val/accuracy", "frequency": every}
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def forward(self, task: Task) -> Tensor:
        """Logits, (tasks, queries, way), for a task of raw items."""
        return self.method.predict(task)

    def training_step(self, batch: TrainingBatch, batch_idx: int = 0) -> Tensor:
        set_seed(self.device, batch.seed)
        parts = self.method.raw_loss(batch.task, batch.query_labels)
        if count := self.method.validation_tasks(batch.step):
            held_out = batch.validation_tasks(count, self.device)
            parts["outer"] = self.method.outer_loss(batch.task, batch.query_labels, *held_out)
        first, *others = parts.values()
        loss = sum(others, first)
        read = self._loggers_read_this_step()
        if read or self.logs_every_step:
            # The progress bar reads its values back at every step, which would stall a GPU.
            self.log("train/loss", loss, prog_bar=self.device.type == "cpu")
        if read:
            for name, part in parts.items():
                self.log(f"train/loss_{name}", part)
        return loss if batch.weight == 1 else batch.weight * loss

    def _loggers_read_this_step(self) -> bool:
        every, step = self._log_every, self.global_step + 1
        return bool(every) and (step % every == 0 or step == self.trainer.max_steps)

    def _serve(self, loaders: Any) -> list[EpisodeDataModule]:
        """Connect the loaders' data modules to this method, whether or not the Trainer was given them."""
        each = (
            loaders.values()
            if isinstance(loaders, dict)
            else loaders
            if isinstance(loaders, list | tuple)
            else [loaders]
        )
        sources = [loader.data for loader in each if isinstance(loader, TrainingLoader | EvaluationLoader)]
        for data in sources:
            data.serve(self.method)
        self._served += [data for data in sources if data not in self._served]
        return sources

    def on_train_start(self) -> None:
        for data in self._serve(self.trainer.train_dataloader):
            remember(self.method.seen_classes, data)
        if isinstance(encoder := getattr(self.method, "encoder", None), FrozenEncoder):
            encoder.keeps_centre = True  # The head is trained with this centre, so it must not change.

    def on_validation_start(self) -> None:
        for data in self._serve(self.trainer.val_dataloaders):
            if self.trainer.state.fn == "fit" and self._served != [data]:  # The training data is remembered already.
                remember(self.method.seen_classes, data)

    def on_test_start(self) -> None:
        for data in self._serve(self.trainer.test_dataloaders):
            refuse_seen(self.method.seen_classes, data)

    def on_predict_start(self) -> None:
        for data in self._serve(self.trainer.predict_dataloaders):
            refuse_seen(self.method.seen_classes, data)

    def teardown(self, stage: str) -> None:
        while self._served:
            self._served.pop().serve(None)

    def on_train_batch_end(self, *_: Any) -> None:
        if self.global_step == self.trainer.max_steps:
            self.trainer.should_stop = True  # Lightning validates and logs before it stops on request.

    def validation_step(self, batch: EvaluationBatch, batch_idx: int = 0) -> None:
        self._score(batch)

    def test_step(self, batch: EvaluationBatch, batch_idx: int = 0) -> None:
        self._score(batch)

    def predict_step(self, batch: EvaluationBatch | Task, batch_idx: int = 0) -> Tensor:
        """Logits, (tasks, queries, way). Labels are the episode's own: `batch.episodes.classes` has the data set's."""
        if isinstance(batch, EvaluationBatch):
            return self._evaluator.logits(self.method, batch, self.device)
        with evaluating(self.device):
            return self(
                Task.unchecked(batch.support.clone(), batch.support_labels.clone(), batch.query.clone(), batch.way)
            )

    def _score(self, batch: EvaluationBatch) -> None:
        predictions = self._evaluator.logits(self.method, batch, self.device).argmax(dim=-1)
        if batch.name not in self._metrics:
            self._metrics[batch.name] = EpisodeScores(batch.episodes.way).to(self.device)
        self._metrics[batch.name].update(predictions, batch.query_labels.to(self.device), batch.first)

    def _reset_evaluation(self) -> None:
        self._evaluator, self._metrics = Evaluator(), {}

    def _log_scores(self) -> None:
        self.scores = {name: metric.scores() for name, metric in self._metrics.items()}
        self._reset_evaluation()
        for name, scores in self.scores.items():
            for metric in METRICS:
                shown = (name, metric) == ("val", "accuracy")
                self.log(f"{name}/{metric}", scores.mean(metric), prog_bar=shown, sync_dist=True, reduce_fx="max")

    def on_validation_epoch_start(self) -> None:
        self._reset_evaluation()

    def on_test_epoch_start(self) -> None:
        self._reset_evaluation()

    def on_predict_epoch_start(self) -> None:
        self._reset_evaluation()

    def on_validation_epoch_end(self) -> None:
        self._log_scores()

    def on_test_epoch_end(self) -> None:
        self._log_scores()

    def on_predict_epoch_end(self) -> None:
        self._reset_evaluation()
