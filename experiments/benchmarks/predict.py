"""`fsl.predict` on a small graph, start-up included, beside the imports that it needs."""

import tempfile
from collections.abc import Iterator
from functools import partial

from experiments.benchmarks.timing import Ratio, cpu_seconds, in_turns


def ratios() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        cpu_seconds("-m", "fsl.examples", f"out={folder}")
        words = ["data=graph", f"data.path={folder}/my_graph", f"out={folder}/labels.csv"]
        ours = partial(cpu_seconds, "-m", "fsl.predict", *words, FSL_CACHE_DIR=f"{folder}/cache")
        ours()  # Python compiles what it imports for the first time.
        seconds = in_turns({"ours": ours, "imports": partial(cpu_seconds, "-c", "import torch, pandas, sklearn")})
    yield Ratio(
        "`fsl.predict` on a generated graph of 200 nodes, in CPU time",
        "Importing torch, pandas and scikit-learn, and nothing else",
        seconds["ours"],
        seconds["imports"],
    )
