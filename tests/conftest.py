import gc
import os
import shutil
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings
from threadpoolctl import threadpool_limits

from fsl import examples
from fsl.app import cli
from fsl.training.wandb_logger import import_wandb

REAL_DATA = os.environ.get("FSL_DATA_DIR")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Imported modules are never freed, and each full collection would scan them all.


@pytest.fixture(scope="session")
def dead_address():
    """A loopback port that is ours, and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def fresh_wandb():
    """W&B reads its environment once in a process, so a test that changes it must not leave its values behind."""
    wandb = import_wandb()
    wandb.teardown()
    yield
    wandb.teardown()


@pytest.fixture(scope="session", autouse=True)
def sealed(tmp_path_factory, dead_address):
    """No test may reach the network, or the user's own folders."""
    home = tmp_path_factory.mktemp("home")
    environment = {"FSL_CACHE_DIR": home / "cache", "FSL_DATA_DIR": home / "data", "NETRC": home / "netrc"}
    environment |= {f"WANDB_{name}_DIR": home / "wandb" for name in ("CACHE", "CONFIG", "DATA")}
    environment |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "OMP_NUM_THREADS": 1}
    environment |= {"http_proxy": dead_address, "https_proxy": dead_address, "no_proxy": "127.0.0.1,localhost"}
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):  # NumPy was loaded before that variable was set.
        for name, value in environment.items():
            patch.setenv(name, str(value))
        patch.delenv("WANDB_API_KEY", raising=False)
        patch.setattr(os, "fsync", lambda _: None)  # It waits for the disk, which matters only in a power cut.
        torch.set_num_threads(1)
        cli.hush_libraries()
        yield


@pytest.fixture(autouse=True)
def per_test(request, monkeypatch, tmp_path):
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "fsl.app.settings.groups._added", {}
    )  # Classes that one test registers must not leak into the next.
    if request.node.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    if real := request.node.get_closest_marker("real"):
        if not (REAL_DATA and Path(REAL_DATA, real.args[0]).is_dir()):
            pytest.skip(f"needs {real.args[0]} in FSL_DATA_DIR")
        monkeypatch.setenv("FSL_DATA_DIR", REAL_DATA)


@pytest.fixture
def data_dir(tmp_path, monkeypatch):
    """An empty FSL_DATA_DIR and FSL_CACHE_DIR."""
    monkeypatch.setenv("FSL_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("FSL_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "data"


@pytest.fixture(scope="session")
def written_examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    examples._job({"out": str(folder)})
    return folder


@pytest.fixture
def example_files(written_examples, tmp_path):
    """The files of `python -m fsl.examples`, in the working directory."""
    shutil.copytree(written_examples, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def server(tmp_path):
    """Serves `root` on loopback. Each function in `faults` answers one request in its place."""
    state = SimpleNamespace(root=tmp_path / "served", faults=[], requests=[])
    state.root.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            return state.faults.pop(0)(self) if state.faults else super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=state.root)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{httpd.server_port}"
        yield state
        httpd.shutdown()
