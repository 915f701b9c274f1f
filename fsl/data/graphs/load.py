"""Load a graph, sharing one copy among its users, and optionally reduce its features by SVD."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fsl.caching import cached_on_owner
from fsl.data.cache import cached_rows
from fsl.data.dataset import Dataset
from fsl.data.download import locate, verify
from fsl.data.graphs.generated import generated_graph
from fsl.data.graphs.graph import Graph, narrowed
from fsl.data.graphs.own import graph_files
from fsl.data.graphs.readers import read_cora70, read_gpn, read_npz
from fsl.data.source import Source
from fsl.errors import FslError
from fsl.files import digest, fingerprint

# For each graph that is still in use: the source it was read from, and the rest of its data set.
_in_use: WeakKeyDictionary[Graph, tuple[object, Dataset]] = WeakKeyDictionary()


def load_graph(source: Source, svd_width: int | None = None) -> Dataset[Graph]:
    paths = graph_files(Path(str(source.path))) if source.format == "own" else locate(source)
    key = source.model_dump_json(include=set(Source.model_fields)), fingerprint(paths.values())
    known = (replace(rest, inputs=graph) for graph, (its_key, rest) in _in_use.items() if its_key == key)
    if (dataset := next(known, None)) is None:
        dataset = _read(source, paths)
        _in_use[dataset.inputs] = key, replace(dataset, inputs=None)  # type: ignore[arg-type]
    return dataset if svd_width is None else reduced(dataset, svd_width)


def _read(source: Source, paths: dict[str, Path]) -> Dataset[Graph]:
    if source.format != "own":
        verify(source, paths)

    def ending(suffix: str) -> Any:
        return next((path for name, path in paths.items() if name.endswith(suffix)), None)

    if ending(".npz"):
        return read_npz(ending(".npz"), weighted=source.format == "own")
    if ending("nodes.csv"):
        from fsl.data.graphs.csv_graph import read_csv_graph

        return read_csv_graph(ending("nodes.csv"), ending("edges.csv"), source)
    if ending("_network"):
        val_classes = source.class_counts[1] if source.class_counts else None
        return read_gpn(ending("_network"), ending("_train.mat"), ending("_test.mat"), val_classes)
    if source.format == "cora70":
        return read_cora70(ending("papers.json"), ending("references.json"), ending("terms.json"))
    if source.format == "generated":
        return generated_graph()
    raise FslError(f"The config of data={source.name} lists no {source.format} file. Name it under files.")


def reduced(dataset: Dataset[Graph], width: int) -> Dataset[Graph]:
    """Project the features on their top `width` singular vectors, so that different graphs have the same width."""

    if not dataset.inputs.features.shape[1]:
        return dataset
    key = digest([dataset.sha256, width])
    return replace(dataset, inputs=_reduced(dataset.inputs, width, key), sha256=key)


@cached_on_owner(1)
def _reduced(graph: Graph, width: int, key: str) -> Graph:
    def build(_: dict[str, Any]) -> Iterator[np.ndarray]:
        from sklearn.utils.extmath import randomized_svd
        from threadpoolctl import threadpool_limits

        z = narrowed(graph.features)
        with threadpool_limits(1):  # The rounding would otherwise depend on the number of cores.
            # `flip_sign` makes the largest entry of each component positive.
            u, s, _vt = randomized_svd(z, min(width, *z.shape), n_iter=4, flip_sign=True, random_state=0)
        yield np.pad(u * s, ((0, 0), (0, width - len(s)))).astype(np.float32)

    features, _ = cached_rows(f"svd/{key[:16]}", key, build)
    return replace(graph, features=features)
