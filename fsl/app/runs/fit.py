"""Training one stage with Lightning's Trainer, from its start or from its last checkpoint."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint

from fsl.app.results import has_step_0, write_metrics
from fsl.app.runs import checkpoints
from fsl.app.runs.checkpoints import BEST, LAST, Checkpoint
from fsl.app.runs.display import EvaluationBar, StageLog
from fsl.app.runs.history import History, Pace, as_row
from fsl.app.runs.provenance import run_identity
from fsl.app.runs.ranks import Ranks
from fsl.app.runs.shared import SharedScores
from fsl.app.runs.tracking import RunLogger
from fsl.app.runs.trainer import make_module, make_trainer
from fsl.app.settings.identity import Identity, without
from fsl.app.settings.schema import RunConfig
from fsl.console import say
from fsl.data.module import EpisodeDataModule
from fsl.data.seen import remember
from fsl.errors import FslError
from fsl.files import cache_dir, digest, locked
from fsl.methods.base import Method
from fsl.methods.build import Shape
from fsl.training import stored
from fsl.training.callbacks.finite import StopOnNonFiniteLoss
from fsl.training.callbacks.resume import ExactResume
from fsl.training.callbacks.signals import ExitOnSignal

MONITOR = "val/accuracy"
TASK_ONLY = ("test_data", "task.train_tasks", "task.queries", "task.test_episodes", "task.all_protocols")


@dataclass(frozen=True)
class Stage:
    """One period of training, such as pre-training, with its own folder."""

    title: str
    folder: Path
    config: RunConfig
    method: Method
    data: EpisodeDataModule
    ranks: Ranks
    identity: Identity
    shape: Shape
    logger: RunLogger | None
    shared: SharedScores = field(default_factory=SharedScores)
    run_folder: Path | None = None  # of a run that waits for this stage in the cache; it gets metrics.csv too

    @property
    def takes_steps(self) -> bool:
        return self.method.trains and self.config.trainer.max_steps > 0

    def record(self) -> dict[str, Any]:
        """What a checkpoint holds under "fsl": enough to rebuild its method anywhere."""
        record = stored.record_of(self.method) | {"config": self.config.plain(), "identity": self.identity}
        return record | {"shape": self.shape, "feature_names": list(self.data.dataset.feature_names)}


class Outcome(NamedTuple):
    steps: int
    best_step: int
    val: dict[str, float]
    seconds: float
    resumed_from: int | None


class _Fit(Callback):
    """A stage's Lightning objects, restored from the checkpoints in its folder."""

    def __init__(self, stage: Stage, last: Checkpoint | None, best: Checkpoint | None) -> None:
        config, progress = stage.config, last["fsl"]["progress"] if last else {}
        self.stage, self.last, self.module = stage, last, make_module(stage.method, config)
        self.steps: int = last["global_step"] if last else 0
        self.val: dict[str, float] = last["fsl"]["val"] if last else {}  # of the current weights, if they are scored
        self.history = History(progress.get("history", []))
        self.pace = Pace(progress.get("seconds", 0.0), config.trainer.log_every_n_steps)
        self.best = ModelCheckpoint(
            stage.folder,
            Path(BEST).stem,
            monitor=MONITOR,
            mode="max",
            save_weights_only=True,
            save_on_train_epoch_end=False,
            enable_version_counter=False,
        )
        self.best.dirpath = stage.folder  # as the user named it, for messages
        self.patience = EarlyStopping(
            MONITOR, patience=config.patience or 0, mode="max", check_on_train_epoch_end=False
        )
        if best and best["fsl"]["val"]:
            # Trust best.ckpt. Lightning would forget its score if the folder has moved, or if last.ckpt is older.
            self._set_best(best["fsl"]["val"]["accuracy"])
        # Early stopping ignores step 0, so a method whose accuracy dips before it rises is not stopped.
        waited = {
            "wait_count": progress.get("checks_since_best", 0),
            "best_score": torch.tensor(progress.get("best_accuracy", -1.0)),
        }
        self.patience.load_state_dict(self.patience.state_dict() | waited)

    def _set_best(self, accuracy: float) -> None:
        score, path = torch.tensor(accuracy), str(self.stage.folder / BEST)
        state = {"best_model_score": score, "kth_value": score, "best_model_path": path, "kth_best_model_path": path}
        self.best.load_state_dict(self.best.state_dict() | state | {"best_k_models": {path: score}})

    @property
    def has_steps_left(self) -> bool:
        config = self.stage.config
        stopped_early = config.patience is not None and self.patience.wait_count >= config.patience
        return self.stage.method.trains and self.steps < config.trainer.max_steps and not stopped_early

    @property
    def is_scored(self) -> bool:
        return any(row["step"] == self.steps and MONITOR in row for row in self.history.rows[-1:])

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self.steps, self.val = trainer.global_step, {}

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.sanity_checking:
            self.val = self.module.scores["val"].summary()

    def complete(self, checkpoint: Checkpoint, path: Path) -> Checkpoint:
        """Lightning's checkpoint with our record. The callbacks' states are rebuilt from that record."""
        record = self.stage.record() | {"val": self.val}
        if path.name == LAST:
            for folder in filter(None, [self.stage.folder, self.stage.run_folder]):
                write_metrics(folder, self.history.rows)
            record["progress"] = {
                "seconds": self.pace.seconds,
                "history": self.history.rows,
                "checks_since_best": self.patience.wait_count,
                "best_accuracy": float(self.patience.best_score),
            }
        timer = {key: state for key, state in checkpoint.get("callbacks", {}).items() if key == "Timer"}
        return checkpoint | {"global_step": self.steps, "callbacks": timer, "fsl": record}

    def _trainer(self, callbacks: Sequence[Callback], loggers: list[Any]) -> Trainer:
        stage, files = self.stage, checkpoints.RunFiles(self.last, self.complete)
        callbacks = [self, StopOnNonFiniteLoss(), EvaluationBar(), *callbacks, self.best]
        return make_trainer(stage.config, stage.ranks, stage.folder, stage.title, callbacks, [files], loggers)

    @property
    def _loggers(self) -> list[Any]:
        return [self.history, *filter(None, [self.stage.logger])]

    def train(self) -> None:
        stage, resume = self.stage, ExactResume(self.stage.folder / LAST, self.stage.config.save_every)
        callbacks = [self.pace, StageLog(stage.title, at_each_validation=stage.config.backbone is not None)]
        callbacks += [*[self.patience] * bool(stage.config.patience), ExitOnSignal(resume), resume]
        self.module.train()  # A user's backbone may come in eval mode.
        trainer = self._trainer(callbacks, self._loggers)
        try:
            trainer.fit(self.module, datamodule=stage.data, ckpt_path=stage.folder / LAST if self.last else None)
        except RuntimeError as error:  # A plug-in or a pretrained model may use any operator.
            if "does not have a deterministic implementation" not in str(error):
                raise
            operator = str(error).partition(" ")[0]
            raise FslError(f"trainer.deterministic=true cannot hold for {operator} here. Set it to warn.") from error

    def score(self) -> Mapping[str, float]:
        stage = self.stage

        def scored() -> tuple[Mapping[str, float], dict[str, float]]:
            (row,) = self._trainer([ExitOnSignal()], []).validate(self.module, datamodule=stage.data, verbose=False)
            return row, self.val

        row, self.val = stage.shared.of("val", stage.identity, stage.method, scored)
        return row

    def validate_untrained(self) -> None:
        """Make step 0 a candidate, while the method still has those weights. ModelCheckpoint saves only in a fit."""
        stage, reached = self.stage, (self.steps, self.val)
        row, best_score, self.steps = self.score(), self.best.best_model_score, 0
        self.history.rows.insert(0, as_row(row, -1))
        if stage.logger:
            stage.logger.log_metrics(row, -1)
        if best_score is None or torch.tensor(self.val["accuracy"]) >= best_score:  # The earlier step wins a tie.
            self._set_best(self.val["accuracy"])
            if stage.ranks.leads:
                weights = checkpoints.of_weights(stage.method.state_dict())
                checkpoints.save(self.complete(weights, Path(BEST)), stage.folder / BEST)
        self.steps, self.val = reached
        if self.last and stage.ranks.leads:
            checkpoints.save(self.complete(self.last, Path(LAST)), stage.folder / LAST)

    def validate(self) -> None:
        """Score the weights at which a run ends, if no fit has."""
        stage = self.stage
        if stage.data.classes["val"]:
            row = self.score()
            for logger in self._loggers:
                logger.log_metrics(row, self.steps - 1)
        if stage.ranks.leads:
            weights, best_score = checkpoints.of_weights(stage.method.state_dict()), self.best.best_model_score
            if best_score is None or torch.tensor(self.val["accuracy"]) > best_score:
                checkpoints.save(self.complete(weights, Path(BEST)), stage.folder / BEST)
            checkpoints.save(self.complete(self.last or weights, Path(LAST)), stage.folder / LAST)


def _stored(stage: Stage) -> tuple[Checkpoint | None, Checkpoint | None]:
    """The last and the best checkpoint of a stage that has begun."""
    last = checkpoints.resumable(stage.folder)
    if last is None:
        return None, None
    write_metrics(stage.folder, last["fsl"]["progress"]["history"])
    if not any(MONITOR in row for row in last["fsl"]["progress"]["history"]):
        return last, None
    if not (stage.folder / BEST).exists():
        raise FslError(f"{stage.folder / BEST} is missing. Restore it, or delete {stage.folder} to start again.")
    return last, checkpoints.load(stage.folder / BEST)


def fit(stage: Stage) -> Outcome:
    """Train an untrained method, and leave its best weights in it. The initial weights are a candidate too."""
    ranks, method = stage.ranks, stage.method
    last, best = ranks.share(_stored(stage) if ranks.leads else (None, None))
    resumed_from = last["global_step"] if last else None
    if resumed_from == 0 and stage.takes_steps:
        last = best = None  # That last.ckpt has no optimiser to resume.
    if stage.takes_steps:  # This holds even if step 0 turns out to be the best.
        remember(method.seen_classes, stage.data)
    fitting = _Fit(stage, last, best)
    if stage.takes_steps and not has_step_0(fitting.history.rows):
        fitting.validate_untrained()
    if last:
        method.load_state_dict(checkpoints.weights_of(last))
    if fitting.has_steps_left:
        if fitting.steps:
            say(f"Resuming from step {fitting.steps}.")
        fitting.train()
    if not fitting.is_scored:
        fitting.validate()
    chosen = ranks.share(checkpoints.load(stage.folder / BEST) if ranks.leads else {})
    method.load_state_dict(checkpoints.weights_of(chosen))
    return Outcome(fitting.steps, chosen["global_step"], chosen["fsl"]["val"], fitting.pace.seconds, resumed_from)


def training_sha256(data: EpisodeDataModule) -> str:
    """A hash of all the data that training sees."""
    return digest([data.dataset.sha256, data.classes["train"], data.classes["val"]])


def adopt_shared_training(stage: Stage) -> None:
    """Train in the cache, unless that is done, and copy the checkpoints. They serve every pool size and test set."""
    config, leads = stage.config, stage.ranks.leads
    key = without(run_identity(config, training_sha256(stage.data)), *TASK_ONLY) | {"steps": config.trainer.max_steps}
    folder = cache_dir() / "pretrained" / f"{config.method.name}-{digest(key)[:12]}"
    shared = replace(stage, folder=folder, run_folder=stage.folder)
    with locked(shared.folder, wait=True) if leads else nullcontext():
        fit(shared)
        for name, theirs in zip((BEST, LAST), _stored(shared)[::-1], strict=True) if leads else ():
            if theirs:
                checkpoints.save(theirs | {"fsl": theirs["fsl"] | stage.record()}, stage.folder / name)
