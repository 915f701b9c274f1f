"""Log to Weights & Biases, so that a failure of W&B does not stop the run."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.loggers.logger import DummyLogger, rank_zero_experiment

from fsl.console import say
from fsl.errors import first_line

TIMEOUT = 30  # seconds to wait for an unreachable server, at the start and again at the end


def import_wandb() -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    return wandb


def choose_mode() -> str:
    """Return the mode in W&B's settings, or "offline" if there are no credentials, since W&B would wait at a prompt."""
    settings = import_wandb().Settings(silent=True)
    settings.update_from_system_settings()
    settings.update_from_env_vars(dict(os.environ))
    if settings.mode in ("online", "run") and not _has_credentials(settings):
        return "offline"
    return "offline" if settings.mode == "dryrun" else settings.mode


def _has_credentials(settings: Any) -> bool:
    # `wandb.login(prompt=False)` would log in, rewrite W&B's settings file, and return False while another run is open.
    from wandb.errors import AuthenticationError
    from wandb.sdk.lib.wbauth import read_netrc_auth, session_credentials

    host = settings.base_url
    try:
        given = settings.api_key or settings.identity_token_file
        return bool(given or session_credentials(host=host) or read_netrc_auth(host=host))
    except AuthenticationError:  # The key is malformed. Let W&B report that.
        return True


class SafeWandbLogger(WandbLogger):
    """A `WandbLogger` that never prompts for a login, and always starts its own W&B run.

    If W&B fails, it prints one message and training continues.

    Args:
        finish_timeout: the most seconds to wait for uploads at the end. The other arguments are `WandbLogger`'s.
    """

    def __init__(self, *args: Any, finish_timeout: float = TIMEOUT, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.finish_timeout, self.failed = finish_timeout, False

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Catch any W&B failure in this block, and turn the logger off. Use it around direct uses of `experiment`."""
        try:
            yield
        except Exception as error:
            say(f"W&B failed ({first_line(error)}). The run goes on without it.")
            run, self.failed, self._experiment = self._experiment, True, None
            if run is not None:
                with suppress(Exception):  # If left open, it would be reused as the program's next run.
                    run.finish()

    @property
    @rank_zero_experiment
    def experiment(self) -> Any:
        if self._experiment is None and not self.failed:
            with self.guarded():
                self._experiment = super().experiment if getattr(self, "_attach_id", None) else self._start()
        return DummyLogger().experiment if self.failed else self._experiment

    def _start(self) -> Any:
        # Lightning's own start would reuse a run that is already open. `_wandb_init` has no public equivalent.
        wandb = import_wandb()
        options = {key: value for key, value in self._wandb_init.items() if value is not None}
        mode = options.setdefault("mode", "offline" if self._offline else choose_mode())
        settings = {"silent": True, "console": "off", "init_timeout": TIMEOUT, "finish_timeout": self.finish_timeout}
        if mode != "online":
            options.pop("resume", None)
            settings |= {"x_disable_stats": True, "x_disable_meta": True}
        run = wandb.init(**{"reinit": "create_new", "settings": wandb.Settings(**settings)} | options)
        self.define_axes(run)
        return run

    def define_axes(self, run: Any) -> None:
        run.define_metric("*", step_metric="trainer/global_step", step_sync=True)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        with self.guarded():
            super().log_metrics(metrics, step)

    def log_hyperparams(self, params: Any) -> None:
        if self.experiment is self._experiment:
            with self.guarded():
                super().log_hyperparams(params)

    def after_save_checkpoint(self, checkpoint_callback: Any) -> None:
        if not self.failed:
            with self.guarded():
                super().after_save_checkpoint(checkpoint_callback)

    def finalize(self, status: str) -> None:
        if not self.failed:
            with self.guarded():
                super().finalize(status)
