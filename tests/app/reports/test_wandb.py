"""What real offline W&B runs hold, as W&B's own reader shows it."""

import json
import re
from pathlib import Path

import pytest
import yaml

from fsl import api, dashboards
from fsl.app.reports import workspaces
from fsl.app.reports.workspaces import DASHBOARDS
from fsl.errors import FslError
from fsl.training.wandb_logger import import_wandb
from tests.helpers import GRAPH, IMAGE, ROOT, command, config_of

TABLE = ["seeds=1", "jobs=1", "logger=wandb"]
STAGED = [*IMAGE, "method=trpn_fast", "backbone.mode=frozen"]


def logged(folder):
    (log,) = Path(folder, "wandb").glob("offline-run-*/*.wandb")
    return dashboards.read_back(log)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FSL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))  # so that pre-training is not reused
        api.run(*GRAPH, "logger=wandb", "wandb.artifact=true", out=root / "smile")
        api.run(*STAGED, "logger=wandb", out=root / "trpn")
        graphs = ["+table=smile_table2", "datasets=demo_graph", "methods=smile", "train_tasks=5"]
        api.table(*graphs, *GRAPH, *TABLE, out=root / "graphs")
        images = ["+table=trpn_table1", "datasets=demo_images", "methods=trpn_fast", "shots=1", "backbone.mode=frozen"]
        api.table(*images, *(word for word in IMAGE if not word.startswith("data=")), *TABLE, out=root / "images")
    return root


@pytest.mark.parametrize(
    ("name", "pictures", "parts"),
    [
        ("smile", {"test/confusion", "smile/embeddings"}, ["query"]),
        ("trpn", {"test/confusion", "trpn/relations", "test/episode"}, ["nodes", "phi"]),
    ],
)
@pytest.mark.slow
def test_a_run_reads_back_with_every_key_and_picture(runs, name, pictures, parts):
    run, results = logged(runs / name), json.loads((runs / name / "results.json").read_text())
    summary = run["summary"]
    for key in ("accuracy", "accuracy_ci95", "macro_f1", "macro_f1_ci95"):
        assert summary[f"test/{key}"] == pytest.approx(results["test"][key])
    curves = {"train/loss", "train/lr", "train/steps_per_second", "val/accuracy", "val/macro_f1", "step"}
    assert curves | {f"train/loss_{part}" for part in parts} <= summary.keys()
    assert {
        key for key, value in summary.items() if isinstance(value, dict) and value.get("_type") == "image-file"
    } == pictures
    assert len(list((runs / name / "wandb").glob("offline-run-*/files/media/images/*/*.png"))) == len(pictures)
    assert run["config"]["method"] == results["config"]["method"]
    assert {name, "5-way", results["data"]} <= set(run["tags"])


@pytest.mark.slow
def test_the_best_checkpoint_is_an_artifact_only_when_asked_for(runs):
    logs = [next((runs / name / "wandb").glob("offline-run-*/*.wandb")).read_bytes() for name in ("smile", "trpn")]
    assert [b"best.ckpt" in log for log in logs] == [True, False]


@pytest.mark.slow
def test_a_table_logs_itself_beside_its_cells_which_draw_nothing(runs):
    table, cells = logged(runs / "graphs"), [logged(cell) for cell in (runs / "graphs/cells").iterdir()]
    for run, job in zip((table, *cells), ("table", "train", "train"), strict=True):
        records = command("wandb", "leet", "inspect", run["file"]).stdout
        assert re.search(r'run_group: +"smile_table2"', records)
        assert re.search(rf'job_type: +"{job}"', records)
    (file,) = (runs / "graphs/wandb").rglob("*.table.json")
    content = json.loads(file.read_text())
    assert {"accuracy", "published_accuracy"} <= set(content["columns"])
    assert [row[1] for row in content["data"]] == ["smile", "nearest_mean"]
    assert not any("test/confusion" in cell["summary"] for cell in cells)


@pytest.mark.slow
def test_every_key_of_every_panel_was_logged(runs, capsys, monkeypatch):
    assert dashboards._job({"dry_run": True, "runs": str(runs)}) == 0
    assert "Every key was logged" in capsys.readouterr().out
    monkeypatch.setitem(DASHBOARDS["TRPN"].sections, "More", {"line": ["train/loss_query"]})
    with pytest.raises(FslError, match=r"No image run .* logged train/loss_query"):
        dashboards._job({"dry_run": True, "runs": str(runs)})


@pytest.mark.parametrize("name", DASHBOARDS)
def test_a_workspace_becomes_the_view_that_would_be_saved(name):
    view = workspaces.workspace(name, "team", "fsl")._to_model().model_dump_json()
    assert all(key in view for key in workspaces.keys(DASHBOARDS[name]))


def test_saving_without_an_account_says_so():
    with pytest.raises(FslError, match="wandb login"):
        dashboards._job({})


@pytest.mark.parametrize("name", ["smile", "trpn"])
@pytest.mark.slow
def test_a_sweep_sets_real_keys_and_follows_validation(runs, name):
    sweep = yaml.safe_load((ROOT / f"experiments/sweeps/{name}.yaml").read_text())
    fixed = [word for word in sweep["command"] if "=" in word]
    for key, range_ in sweep["parameters"].items():
        for value in range_.get("values") or (range_["min"], range_["max"]):
            config = config_of(*fixed, f"{key}={value}")
            assert (config.method.name, config.task.test_episodes) == (name, None)
    assert sweep["metric"]["name"].startswith("best_val/")
    assert sweep["metric"]["name"] in logged(runs / name)["summary"]


def test_wandb_goes_offline_without_credentials(monkeypatch, dead_address, fresh_wandb):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("WANDB_BASE_URL", dead_address)
    api.run(*GRAPH, "logger=wandb", "wandb.pictures=false", "out=a")
    assert logged("a")["summary"]["steps"] == 6


@pytest.mark.parametrize("broken", ["wandb.init", "wandb.Run.log", "wandb.Image"])
def test_a_failing_wandb_costs_nothing(broken, monkeypatch, capsys):
    monkeypatch.setattr(broken, lambda *_, **__: 1 / 0)
    assert api.run(*GRAPH, "logger=wandb", "out=a")["test"] == api.run(*GRAPH, "out=b")["test"]
    assert capsys.readouterr().err.count("W&B failed") == 1
    assert import_wandb().setup().most_recent_active_run is None
