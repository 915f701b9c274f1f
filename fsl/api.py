"""Python functions that do what the commands do."""

from typing import Any

from fsl.app import jobs
from fsl.app.objects import as_overrides
from fsl.app.runs.build import fresh_method, open_data, restore_method
from fsl.app.settings.terms import KEYS
from fsl.encoders.sgc import Sgc
from fsl.episodes.task import Task
from fsl.errors import FslError, using_terms
from fsl.methods import contract
from fsl.methods.base import Method
from fsl.methods.prototypes import class_means

__all__ = [
    "FslError",
    "Method",
    "Sgc",
    "Task",
    "check_contract",
    "class_means",
    "predict",
    "run",
    "table",
    "tune",
]


def run(*words: str, **settings: Any) -> dict[str, Any]:
    """Train and test a method, as `python -m fsl.run` does.

    Settings are command-line arguments, keywords, or both: `run("task.shot=1", method="smile", task={"way": 3})`.
    `method` may be a `Method` subclass. `backbone` and `encoder` may be a class, or a function that returns a module.
    `data` and `test_data` may be a torchvision-style data set, a PyG `Data`, or a PyG `Dataset` of one graph, in which
    unlabelled nodes have a negative `y`. `split` assigns their classes to splits, as for a data module.

    Returns the contents of results.json, with the run's folder under "out".
    """
    return jobs.run(as_overrides(words, settings))


def table(*words: str, **settings: Any) -> dict[str, Any]:
    """Build a table of results, as `python -m fsl.table` does. Settings are given as for `run`.

    `datasets` may mix names with PyG or torchvision data sets. Each of those is shown under its `name` attribute, or
    else under its position in the list.

    Returns the rows of table.csv under "rows", the reasons for any skipped runs under "problems", and the table's
    folder under "out".
    """
    overrides = as_overrides(words, settings)
    if overrides.get("data") in ("graph", "images"):
        overrides["datasets"] = overrides.pop("data")
    return jobs.table(overrides)


def tune(*words: str, **settings: Any) -> dict[str, Any]:
    """Search a grid of settings, as `python -m fsl.tune` does: `tune(method="smile", data="cora70", grid={…})`.

    Returns what `table` returns, and also the best settings under "chosen", their validation accuracy under "accuracy",
    and under "edges" a warning for each value at the edge of its grid. The settings are saved as a new method: "method"
    is its name, "file" is its YAML file, and "use" holds the arguments to run it with.
    """
    return jobs.tune(as_overrides(words, settings))


def predict(*words: str, **settings: Any) -> dict[str, Any]:
    """Label your own data, as `python -m fsl.predict` does. Settings are given as for `run`.

    It writes only the files that you name, and returns a dictionary:

    - "predictions": the id, label and confidence of each row of `out`.
    - "given": the ids of those rows that hold your own labels, and so are not counted as predictions.
    - "counts" and "examples": the numbers of predictions and of labelled examples in each class.
    - "rejected": the number of rejected items.
    - "estimate": the accuracy estimated on held-out examples, or None.
    - "skipped": the reason for each photo that was skipped.
    - "method": the method that was used.
    - "written": the keys whose files were written.

    When it fits the default method, it adds "columns" (the type that each column was read as), "views" (the weight of
    each view), "doubtful" (labels that may be wrong) and, if you ask for suggestions, "suggested" (the ids to label
    next). With `precision` it adds "certificate", and each prediction has "accepted".
    """
    return jobs.predict(as_overrides(words, settings, use_mask=True))


@using_terms(KEYS)
def check_contract(*words: str, **settings: Any) -> None:
    """Run the contract checks on a method, and raise AssertionError if one fails. Settings are given as for `run`.

    The checks catch a method that ignores the support labels, keeps state between tasks, or depends on order or on
    other queries without declaring it. They use untrained weights, unless the settings name a checkpoint.
    """
    config, saved = jobs.configure(as_overrides(words, settings))
    data = open_data(config, saved)
    method = restore_method(saved, data) if saved else fresh_method(data)
    data.check(method)
    data.target.serve(method)
    split = "val" if data.target.classes["val"] else "test"
    task = data.target.task(split, data.target.sampler(split).draw(range(3)))
    for check in contract.CHECKS:
        check(method.eval(), task)
