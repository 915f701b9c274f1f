"""Run `fsl.review`: open the review, and serve its page."""

import os
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import uvicorn

from fsl.app.predict.items import KINDS
from fsl.app.predict.session import Session
from fsl.app.review.review import Review
from fsl.app.review.server import application
from fsl.app.review.settings import ReviewConfig
from fsl.app.settings.predict import PredictConfig
from fsl.errors import FslError, Interrupted


def open_review(config: PredictConfig) -> Review:
    labels = Path(str(config.labels))
    if labels.exists() and any(labels.samefile(path) for path in KINDS[config.data.name].files(config)):
        raise FslError(f"labels={labels} is one of the inputs, and would be overwritten. Name another file.")
    return Review(Session(config), labels)


@contextmanager
def _opened(address: str) -> Iterator[None]:
    """Open the browser through a private redirect file, since other users could read a token on its command line."""
    with tempfile.TemporaryDirectory() as folder:
        (page := Path(folder, "review.html")).write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
        # Use a thread, because a text-mode browser would block.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield


def serve(config: ReviewConfig) -> None:
    """Serve the page until the user interrupts the command."""
    try:  # Bind first, so that a busy port is reported before the slow embedding.
        listener = socket.create_server(("127.0.0.1", config.port))
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise FslError(f"port={config.port} cannot be used ({why}). Choose another, or leave it out.") from None
    with listener:
        review = open_review(config.predict)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={review.token}"
        settings = uvicorn.Config(application(review), log_level="warning", lifespan="off", timeout_graceful_shutdown=2)
        try:
            print(f"Reviewing at {address}\nAnswers go to {config.predict.labels}. Ctrl+C stops.", flush=True)
            with _opened(address) if config.open else nullcontext():
                uvicorn.Server(settings).run([listener])
        except Interrupted:
            print(f"Stopped. {len(review.answers):,} answer(s) are in {config.predict.labels}.")
