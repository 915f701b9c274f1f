import json
import re
import socket
import threading
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
import uvicorn

from fsl.app.review.job import open_review
from fsl.app.review.server import application
from fsl.app.review.settings import compose_review
from fsl.app.settings.overrides import parse


@pytest.fixture
def start():
    """Serves a review of these settings from a thread."""
    with ExitStack() as stack:

        def start(*words):
            review = open_review(compose_review(parse(words)).predict)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            server = uvicorn.Server(uvicorn.Config(application(review), log_level="warning", lifespan="off"))
            (thread := threading.Thread(target=server.run, args=[[listener]])).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)

            address, client = f"{url}/?token={review.token}", stack.enter_context(requests.Session())
            client.get(address)

            def ask(path, body=None, **options):
                return client.request("GET" if body is None else "POST", url + path, json=body, **options)

            def answer(name, label, was=None):
                return ask("/api/answers", {"changes": [{"id": name, "label": label, "was": was}]})

            return SimpleNamespace(review=review, url=url, address=address, ask=ask, answer=answer)

        yield start


@pytest.fixture
def photos(example_files):
    """The settings for generated photos, one of them broken, and a tiny backbone."""
    from transformers import Dinov2Config, Dinov2Model

    Path("unsorted/broken.png").write_bytes(b"no photo")
    Dinov2Model(Dinov2Config(hidden_size=24, num_hidden_layers=1, num_attention_heads=2)).save_pretrained("tiny")
    Path("tiny/preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    return ["data=images", "data.path=examples", "input=unsorted", "backbone=./tiny", "data.size=28"]


@pytest.fixture
def page():
    """A tab in Chromium. No script may fail, and no request may leave this machine."""
    from experiments.review_picture import browser

    with browser() as context:
        faults = []
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda sent: re.match(r"(blob:)?http://127\.0\.0\.1:", sent.url) or faults.append(sent))
        yield context.new_page()
        assert not faults
