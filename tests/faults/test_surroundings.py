"""Full disks, odd folders, changed data, a diverging loss and a W&B that is not there."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io

from fsl import api
from fsl.app.runs import checkpoints
from fsl.errors import FslError
from fsl.training import wandb_logger
from fsl.training.metrics import Scores
from fsl.training.module import FewShotModule
from tests.helpers import GRAPH, IMAGE, generated_parts, same_weights, write_gpn, write_npz

OWN = [*GRAPH, "task.way=2", "task.query=3"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("words", [GRAPH, [*IMAGE, "method=protonet"]], ids=["graph", "image"])
@pytest.mark.parametrize("name", ["last.ckpt", "best.ckpt", "metrics.csv", "results.json"])
def test_a_full_disk_is_named_and_the_last_good_checkpoint_stands(name, words, monkeypatch):
    api.run(*words, "trainer.max_steps=2", "out=a")
    monkeypatch.setattr(Scores, "mean", lambda *_: 1.0)  # so that there is a new best to write
    Path(f"a/.{name}.partial").symlink_to("/dev/full")
    with pytest.raises(FslError, match=f"Cannot write a/{name}: .*No space left"):
        api.run(*words, "trainer.max_steps=4", "out=a")
    assert not Path("a/results.json").exists()
    assert checkpoints.load(Path("a/last.ckpt"))["global_step"] == (4 if name == "results.json" else 2)
    assert api.run(*words, "trainer.max_steps=4", "out=a")["steps"] == 4
    api.run(*words, "trainer.max_steps=4", "out=b")
    assert same_weights("a/last.ckpt", "b/last.ckpt")


@pytest.mark.parametrize(
    ("job", "words"), [(api.run, GRAPH), (api.table, ["+table=smile_table1", "datasets=demo_graph"])]
)
def test_an_unwritable_out_is_named(job, words):
    Path("file").touch()
    with pytest.raises(FslError, match="Cannot write file/a"):
        job(*words, "out=file/a")


def test_a_loss_that_goes_non_finite_names_its_step_and_the_best_checkpoint_stands(monkeypatch):
    api.run(*GRAPH, "trainer.max_steps=4", "out=sound")
    step = FewShotModule.training_step

    def poisoned(module, batch, batch_idx):
        if batch.step == 4:
            module.method.encoder.bias.data.fill_(float("nan"))
        return step(module, batch)

    monkeypatch.setattr(FewShotModule, "training_step", poisoned)
    with pytest.raises(FslError, match=r"not finite \(nan\) at step 5"):
        api.run(*GRAPH, "out=a")
    assert same_weights("a/best.ckpt", "sound/best.ckpt")
    assert not Path("a/results.json").exists()


def test_a_table_never_shows_cells_of_data_that_has_changed():
    labels, z, pairs = generated_parts(240, 300, 40, 6)
    table = ["+table=smile_table2", *OWN, "datasets=graph", "data.path=g.npz", "methods=nearest_mean", "train_tasks=5"]
    scores = []
    for each in (labels, np.random.default_rng(0).permutation(labels), labels):
        write_npz(Path("g.npz"), each, z, pairs)
        scores.append(api.table(*table, "seeds=1", "jobs=1", "out=t")["rows"][0]["accuracy"])
    assert scores[0] == scores[2] > scores[1] + 20


def test_a_data_folder_with_an_odd_name_is_only_read(tmp_path, monkeypatch):
    root = tmp_path / "мои данные (1)"
    write_npz(root / "coauthor_cs" / "ms_academic_cs.npz", *generated_parts(600, 900, 50, 15))
    monkeypatch.setenv("FSL_DATA_DIR", str(root))
    monkeypatch.setenv("FSL_CACHE_DIR", str(tmp_path / "キャッシュ 2"))
    before = {path: path.stat().st_mtime_ns for path in (root, *root.rglob("*"))}
    for path in before:
        path.chmod(0o555)
    assert api.run(*GRAPH, "data=coauthor_cs", "data.verify=false", "svd_width=8", "out=é è")["steps"] == 6
    assert {path: path.stat().st_mtime_ns for path in (root, *root.rglob("*"))} == before  # Root ignores the mode.


def test_objects_in_a_mat_file_are_skipped_or_refused():
    write_gpn(Path("g"), "g", *generated_parts(240, 300, 40, 6), test_classes=2)
    clean = api.run(*OWN, "data=graph", "data.path=g")
    content = {key: value for key, value in scipy.io.loadmat("g/g_test.mat").items() if not key.startswith("_")}
    thing = scipy.io.matlab.MatlabObject(np.array([(1,)], [("field", object)]), "Thing")
    scipy.io.savemat("g/g_test.mat", content | {"Extra": thing})
    assert api.run(*OWN, "data=graph", "data.path=g")["data_sha256"] == clean["data_sha256"]
    scipy.io.savemat("g/g_test.mat", content | {"Attributes": thing})
    with pytest.raises(FslError, match=r"g_test\.mat"):
        api.run(*OWN, "data=graph", "data.path=g")


@pytest.mark.slow
def test_an_unreachable_wandb_costs_nothing_and_its_key_is_written_nowhere(
    monkeypatch, dead_address, capsys, fresh_wandb
):
    key = "0123456789abcdef" * 2 + "01234567"
    for name, value in {"WANDB_MODE": "online", "WANDB_BASE_URL": dead_address, "WANDB_API_KEY": key}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("WANDB_X_DISABLE_STATS", "true")
    monkeypatch.setenv("WANDB_X_DISABLE_META", "true")
    monkeypatch.setattr(wandb_logger, "TIMEOUT", 3)
    results = api.run(*GRAPH, "logger=wandb", "out=a")
    assert "W&B failed" in capsys.readouterr().err
    assert results["test"] == api.run(*GRAPH)["test"]
    assert not [path for path in Path("a").rglob("*") if path.is_file() and key.encode() in path.read_bytes()]
