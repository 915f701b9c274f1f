"""What a release stored or offered still works. Names may be added, but no pinned one may be removed."""

import json
import re
from pathlib import Path

import pytest
import torch

from fsl import api, migrations
from fsl.app.reports.formats import markdown
from fsl.app.reports.layout import run_table
from fsl.app.results import FORMAT, read_results
from fsl.app.runs import checkpoints
from fsl.app.settings.identity import differences, identity
from fsl.app.settings.schema import RunConfig
from tests.helpers import ROOT
from tests.pinned import write

PINS = {path.stem: json.loads(path.read_text()) for path in sorted((ROOT / "tests/pinned").glob("format-*.json"))}
RELEASES = pytest.mark.parametrize("pins", PINS.values(), ids=list(PINS))
RENAMED = re.compile("Image(Method|ProtoNet|NearestMean)")  # CHANGELOG.md has the step.
UNDOCUMENTED = (
    "fsl.methods.Egnn.likeness",
    "fsl.methods.GMeta.centres",
    "fsl.methods.XFnc.adapted",
    "fsl.methods.XFnc.lesson",
    "fsl.data.ImageDataModule.serve_features",
    "fsl.encoders.FrozenEncoder.features",
)
KINDS = pytest.mark.parametrize("kind", write.RUNS)


@RELEASES
def test_python_names_keep_their_parameters(pins):
    now, positional = write.python_names(), write.python_names(keywords=False)
    for name, parameters in pins["python"].items():
        if not (RENAMED.search(name) or name in UNDOCUMENTED):
            parameters = [each for each in parameters if each not in ("args", "kwargs") or each in now[name]]
            assert set(parameters) <= set(now[name]), name
            assert all(old == new for old, new in zip(parameters, positional[name], strict=False)), name


@RELEASES
@pytest.mark.parametrize(("section", "current"), [("choices", write.choices), ("keys", write.config_keys)])
def test_no_config_key_or_choice_has_gone(pins, section, current):
    now = current()
    assert [(where, name) for where, names in pins[section].items() for name in names if name not in now[where]] == []


@KINDS
def test_a_run_writes_the_layouts_of_its_format_version(kind, tmp_path):
    now = write.stored_files(kind, tmp_path)
    for name, layout in PINS[f"format-{max(FORMAT, migrations.FORMAT)}"]["layouts"][kind].items():
        assert {key: now[name].get(key) for key in layout} == layout


@RELEASES
@KINDS
def test_stored_results_open_whole(pins, kind):
    Path("results.json").write_text(json.dumps(stored := pins["results"][kind]))
    results = read_results(Path())
    assert {key: results[key] for key in stored} == stored
    assert f"{100 * stored['test']['accuracy']:.2f}" in markdown(run_table(results))


@pytest.mark.parametrize(
    ("release", "name"), [(key, name) for key, pins in PINS.items() for name in pins["checkpoints"]]
)
def test_a_stored_checkpoint_is_the_same_run_and_scores(release, name):
    hollow = PINS[release]["checkpoints"][name]
    record = hollow["fsl"]
    weights = {key: 0.01 * torch.rand(shape) for key, shape in hollow["shapes"].items()}
    checkpoints.save(checkpoints.of_weights(weights) | {"global_step": 3, "fsl": record}, Path("old.ckpt"))
    migrated = checkpoints.load(Path("old.ckpt"))["fsl"]
    assert differences(migrated["identity"], identity(RunConfig.model_validate(migrated["config"]), "")) == []
    results = api.run("checkpoint=old.ckpt", "train=false", "logger=none", "task.all_protocols=false")
    assert (results["best_step"], results["test"]["episodes"]) == (3, 1)
