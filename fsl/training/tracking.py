"""Mirroring a run to Weights & Biases. results.json is the record, so W&B may fail but the run may not."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from requests.utils import get_netrc_auth

from fsl.console import say
from fsl.errors import first_line
from fsl.files import write_text
from fsl.settings.schema import RunConfig


def choose_mode() -> Any:
    """Online only with credentials: without them W&B would wait at a prompt."""
    asked = os.environ.get("WANDB_MODE", "online")
    server = os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")
    keys = ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE")
    known = any(os.environ.get(key) for key in keys) or get_netrc_auth(server)
    return "offline" if asked == "online" and not known else asked


class Tracker:
    """Does nothing until it is started, or after W&B has failed."""

    def __init__(self) -> None:
        self._run: Any = None

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            say(f"W&B failed ({first_line(error)}). The run goes on without it.")
            self._run = None

    def start(self, config: RunConfig, folder: Path) -> None:
        id_file = folder / "wandb" / "run_id"  # A resumed run keeps its id.
        if not id_file.exists():
            write_text(id_file, secrets.token_hex(6))
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        with self._guarded():
            import wandb

            mode = choose_mode()
            offline = {"x_disable_stats": True, "x_disable_meta": True} if mode != "online" else {}
            self._run = wandb.init(
                id=id_file.read_text(),
                resume="allow" if mode == "online" else None,
                name=folder.name,
                dir=folder,
                mode=mode,
                config=config.plain(),
                job_type="train" if config.train else "evaluate",
                tags=[config.method.name, config.data.name],
                reinit="create_new",
                settings=wandb.Settings(silent=True, console="off", init_timeout=30, **offline),
                **config.wandb.model_dump(),
            )
            for pattern, axis in (("train/*", "step"), ("val/*", "step"), ("pretrain/*", "pretrain/step")):
                self._run.define_metric(pattern, step_metric=axis)
            if mode == "online":
                say(f"W&B: {self._run.url}")

    def log(self, row: Mapping[str, float], prefix: str = "") -> None:
        if self._run is not None:
            with self._guarded():
                self._run.log({prefix + key: value for key, value in row.items()})

    def summarise(self, results: Mapping[str, Any]) -> None:
        if self._run is not None:
            summary = {key: results[key] for key in ("steps", "best_step", "episodes_sha256")}
            groups = {
                "test": results["test"] or {},
                "best_val": results["val"],
                "seconds": results["seconds"],
            }
            groups |= {f"test_{protocol}": scores for protocol, scores in results["protocols"].items()}
            for group, values in groups.items():
                summary |= {f"{group}/{key}": value for key, value in values.items() if key != "per_episode"}
            with self._guarded():
                self._run.summary.update(summary)

    def finish(self, *, failed: bool) -> None:
        if self._run is not None:
            with self._guarded():
                self._run.finish(exit_code=int(failed))


@contextmanager
def tracking(config: RunConfig, folder: Path, *, enabled: bool) -> Iterator[Tracker]:
    tracker, failed = Tracker(), True
    if enabled and config.logger == "wandb":
        tracker.start(config, folder)
    try:
        yield tracker
        failed = False
    finally:
        tracker.finish(failed=failed)
