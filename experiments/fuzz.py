"""Fuzz one of the readers with Atheris. Any outcome other than a result or an FslError is a bug.

Run it as python -m experiments.fuzz READER SECONDS. Failing inputs are saved in the current folder. Each input may take
ten seconds, and the process may use 4 GB.
"""

import io
import json
import pickle
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import atheris
import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
import torch
from PIL import Image

with atheris.instrument_imports(include=["fsl.data", "fsl.app.runs.checkpoints"]):
    from fsl.app.runs import checkpoints
    from fsl.app.settings.compose import compose_run
    from fsl.data.graphs.csv_graph import read_csv_graph
    from fsl.data.graphs.readers import read_cora70, read_gpn, read_npz
    from fsl.data.images.decode import decode
    from fsl.data.images.layouts import find_layout
    from fsl.data.source import find_source
    from fsl.data.splits import SPLITS, read_split
    from fsl.data.tables import read_items
    from fsl.errors import FslError

Files = dict[str, bytes]  # A file named archive!member is put in a zip archive, so that its checksum is valid.
PIXELS = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
TABLE = pd.DataFrame({"id": [1, 2], "label": ["p", None], "x": [1.5, None], "seen": pd.Timestamp("2025-01-31")})
OWN = find_source("graph", path=".")


def _written(write: Callable[[io.BytesIO], Any]) -> bytes:
    write(file := io.BytesIO())
    return file.getvalue()


def _members(name: str, write: Callable[[io.BytesIO], Any]) -> Files:
    with zipfile.ZipFile(io.BytesIO(_written(write))) as archive:
        return {f"{name}!{member}": archive.read(member) for member in archive.namelist()}


def _mat(ids: list[int]) -> bytes:
    content = {"Index": [ids], "Attributes": sp.csc_matrix(np.eye(2, 3)), "Label": [[1.0], [2.0]]}
    return _written(lambda file: scipy.io.savemat(file, content))


def _npz() -> Files:
    eye = sp.csr_array(np.eye(3)[::-1])
    parts = {f"{a}_{b}": getattr(eye, b) for a in ("adj", "attr") for b in ("data", "indices", "indptr", "shape")}
    return _members("a.npz", lambda file: np.savez(file, labels=[0, 1, -1], **parts))


def _xml(write: Callable[[Any, io.BytesIO], None]) -> bytes:
    graph = nx.DiGraph([("a", "b", {"weight": 2.0})])
    graph.add_nodes_from([("a", {"label": "p", "x": 1.5}), ("b", {"x": 2.0})])
    return _written(lambda file: write(graph, file))


def _layout(folder: Path) -> None:
    if layout := find_layout(folder):
        for entry in layout.entries():
            decode(entry.picture, 8, entry.name)


def _checkpoint() -> Files:
    record = {"format": 1, "config": compose_run({}).plain(), "shape": {}, "val": {}, "feature_names": []}
    content = {"global_step": 0, "state_dict": {"method.w": torch.ones(2)}, "fsl": record}
    return _members("a.ckpt", lambda file: torch.save(content, file))


def _image(kind: str) -> bytes:
    return _written(lambda file: Image.fromarray(PIXELS).save(file, kind))


READERS: dict[str, tuple[Files, Callable[[Path], object]]] = {
    "csv": (
        {
            "nodes.csv": b'id,label,x,text\na,p,1.5,red\nb,q,-2,"green, blue"\nc,,3,red\n',
            "edges.csv": b"source,target,weight\na,b,2\n",
        },
        lambda d: read_csv_graph(d / "nodes.csv", d / "edges.csv", OWN),
    ),
    "workbook": (_members("a.xlsx", TABLE.to_excel), lambda d: read_items(d / "a.xlsx", OWN)),
    "parquet": ({"a.parquet": _written(TABLE.to_parquet)}, lambda d: read_items(d / "a.parquet", OWN)),
    "jsonl": (
        {"a.jsonl": TABLE.to_json(orient="records", lines=True, date_format="iso").encode()},
        lambda d: read_items(d / "a.jsonl", OWN),
    ),
    "xml": (
        {"a.graphml": _xml(nx.write_graphml), "a.gexf": _xml(nx.write_gexf)},
        lambda d: [read_csv_graph(path, path, OWN) for path in d.iterdir()],
    ),
    "npz": (_npz(), lambda d: read_npz(d / "a.npz", weighted=True)),
    "gpn": (
        {"network": b"0\t1\n2\t3\n", "train.mat": _mat([0, 1]), "test.mat": _mat([2, 3])},
        lambda d: read_gpn(d / "network", d / "train.mat", d / "test.mat", 1),
    ),
    "json": (
        {
            "topics": b'{"a": [1, 2], "a/b": [1], "a/c": [2]}',
            "references": b"[[1, 2]]",
            "terms": b'{"1": {"x": 0.5}, "2": {"y": 1}}',
            "split": json.dumps({split: [split, i] for i, split in enumerate(SPLITS)}).encode(),
        },
        lambda d: (read_split(d / "split"), read_cora70(d / "topics", d / "references", d / "terms")),
    ),
    "pickle": (
        {
            f"mini-imagenet-cache-{split}.pkl": pickle.dumps(
                {"image_data": PIXELS[None], "class_dict": {split: [0]}}, i
            )
            for i, split in enumerate(SPLITS, start=3)
        },
        _layout,
    ),
    "image": (
        {f"a.{kind}": _image(kind) for kind in ("png", "jpeg", "gif", "tiff", "bmp", "webp")},
        lambda d: [decode(path, 8, path.name) for path in d.iterdir()],
    ),
    "checkpoint": (_checkpoint(), lambda d: checkpoints.weights_of(checkpoints.load(d / "a.ckpt"))),
}


def read(reader: str, data: bytes) -> None:
    """Run a reader on its sample files, one of which is replaced by `data[1:]`. `data[0]` chooses which."""
    files, function = READERS[reader]
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (files | {list(files)[data[0] % len(files)]: data[1:]} if data else files).items():
            file, _, member = name.partition("!")
            if member:
                with zipfile.ZipFile(Path(folder, file), "a") as archive:
                    archive.writestr(member, content)
            else:
                Path(folder, file).write_bytes(content)
        function(Path(folder))


def main(reader: str, seconds: str, *options: str) -> None:
    def attempt(data: bytes) -> None:
        with suppress(FslError):
            read(reader, data)

    warnings.simplefilter("ignore")
    read(reader, b"")  # Check that the sample files are valid.
    with tempfile.TemporaryDirectory() as corpus:
        for i, content in enumerate(READERS[reader][0].values()):
            Path(corpus, str(i)).write_bytes(bytes([i]) + content)
        limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=4096", "-seed=1"]
        # Most parsing is in libraries, where Atheris sees no coverage, so it would drop or shrink the valid samples.
        limits += ["-keep_seed=1", "-reduce_inputs=0", "-len_control=0"]
        atheris.Setup([__file__, corpus, *limits, f"-artifact_prefix={reader}-", *options], attempt)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
