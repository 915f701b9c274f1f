"""Long-lived worker processes. They do all that needs PyTorch, so the table's own process need not import it."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import nullcontext, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name
from typing import Any, cast

from fsl.app import cli
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.terms import KEYS
from fsl.console import console, silenced
from fsl.errors import FslError, Interrupted, using_terms

Ended = tuple[RunConfig, str | None]  # and the reason, if it failed
SAVE_TIME = 60  # seconds that an interrupted worker gets to finish its step and save
WORK = "fsl.app.tables.workers"
TERMINATE_KILLS = sys.platform == "win32"  # There a worker is asked to raise SIGTERM itself.


def several_ranks(config: RunConfig) -> bool:
    return config.trainer.devices != 1 or config.trainer.num_nodes > 1


class Pool:
    """A pool of workers, which starts empty.

    A process pool of the standard library's or loky's fails every cell when one worker dies, and gives its workers no
    time to save when the table is stopped. We need both.
    """

    def __init__(self) -> None:
        self._workers: dict[Any, BaseProcess] = {}
        self._gpu_of: dict[Any, str | None] = {}
        self._stops: dict[Any, Any] = {}
        self._running: dict[Any, RunConfig] = {}
        self._idle: set[Any] = set()  # workers that have answered and have no new work

    def __len__(self) -> int:
        return len(self._workers)

    def start(self, gpus: Sequence[str] = ()) -> Any:
        """Start one more worker, on the GPU that has the fewest."""
        context = multiprocessing.get_context("spawn")
        pipe, theirs = context.Pipe()
        stop, self._stops[pipe] = context.Pipe(duplex=False)
        taken = [self._gpu_of[other] for other in self._workers]
        self._gpu_of[pipe] = min(gpus, key=taken.count, default=None)
        arguments = (theirs, stop, self._gpu_of[pipe], console.quiet)
        self._workers[pipe] = context.Process(target=_serve, args=arguments, daemon=True)
        self._workers[pipe].start()
        theirs.close()
        stop.close()
        return pipe

    def call(self, name: str, *arguments: Any) -> Any:
        """Call a function of workers.py: in a worker that is free, or else in this process."""
        if (pipe := self._free()) is None:
            return resolve_name(f"{WORK}:{name}")(*arguments)
        self._send(pipe, name, *arguments)
        return self._receive(pipe)

    def run(
        self, configs: Sequence[RunConfig], jobs: int, gpus: Sequence[str], starting: Callable[[RunConfig], None]
    ) -> Generator[Ended, None, None]:
        """Yield each cell as it ends. If a cell fails or its worker dies, the other cells go on."""
        queue, running = list(configs), self._running

        def hand_out() -> list[RunConfig]:
            begun = []
            while queue and len(running) < jobs:
                pipe = self._free() or self.start(gpus)
                running[pipe] = queue.pop(0)
                self._send(pipe, "run_cell", running[pipe])
                begun.append(running[pipe])
            return begun

        while queue or running:
            for config in hand_out():
                starting(config)
            for ready in cast(list[Connection], wait(running)):
                try:
                    problem = self._receive(ready)
                except FslError as error:
                    problem = str(error)
                config = running.pop(ready)
                begun = hand_out() if problem is None else []  # The worker goes on while the table is rewritten.
                yield config, problem
                for config in begun:
                    starting(config)

    def close(self) -> None:
        for pipe, worker in self._workers.items():
            pipe.close()
            if pipe in self._idle:
                continue
            if TERMINATE_KILLS:
                with suppress(OSError):  # It has ended already.
                    self._stops[pipe].send(None)
            else:
                worker.terminate()
        for worker in self._workers.values():
            worker.join(SAVE_TIME)
        self._workers.clear()
        self._stops.clear()
        if work := sys.modules.get(WORK):  # This process has done some of the work.
            work.forget()

    def _free(self) -> Any:
        return next((pipe for pipe in self._workers if pipe not in self._running), None)

    def _send(self, pipe: Connection, *message: Any) -> None:
        self._idle.discard(pipe)
        with suppress(OSError):  # `_receive` reports a dead worker.
            pipe.send(message)

    def _receive(self, pipe: Connection) -> Any:
        try:
            answer = pipe.recv()
        except (EOFError, OSError):
            dead = self._workers.pop(pipe)
            dead.join()
            answer = FslError(f"Its process died with code {dead.exitcode}. If memory ran out, lower jobs=.")
        self._idle.add(pipe)
        if isinstance(answer, FslError):
            raise answer
        return answer


@using_terms(KEYS)
def _serve(pipe: Connection, stop: Connection, gpu: str | None, quiet: bool) -> None:
    if gpu is not None:  # CUDA reads it when it is first used.
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    cli.hush_libraries()
    threading.Thread(target=_follow_parent, args=(stop,), daemon=True).start()
    with suppress(EOFError, BrokenPipeError, Interrupted, KeyboardInterrupt), silenced() if quiet else nullcontext():
        gc.disable()  # Modules are never freed, and scanning them slows the import and the exit.
        work = resolve_name(WORK)
        gc.freeze()
        gc.enable()
        cli.raise_on_signals()
        while True:
            name, *arguments = pipe.recv()
            try:
                pipe.send(getattr(work, name)(*arguments))
            except FslError as error:
                pipe.send(error)


def _follow_parent(stop: Connection) -> None:
    """Stop when the parent asks or dies. An orphaned worker would keep its cell's folder locked."""
    with suppress(EOFError, OSError):
        stop.recv()
        signal.raise_signal(signal.SIGTERM)
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
