"""The manual's commands, in a fresh clone and from an installed package.

They use this environment's dependencies, and tiny models instead of the hub's, so nothing is downloaded.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import fsl
from fsl import ImageLabeller
from fsl.examples import SHAPES, TOPICS
from fsl.labelling.texts import ENGLISH
from tests.helpers import ROOT
from tests.labelling.made import write_backbone, write_sentence_encoder

pytestmark = pytest.mark.slow


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    copy = tmp_path / "copy"
    for name in ("fsl", "configs", "experiments"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "Makefile", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        call("git", *words, cwd=copy)
    return copy


def install(source, repository):
    """Install into a folder, and delete the checkout. Returns the environment variables that select that copy."""
    site, target = Path("site").absolute(), f"git+{repository.as_uri()}"
    if source == "wheel":  # by way of the source distribution
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", repository)
        (target,) = Path("dist").glob("*.whl")
    call(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "-t", site, target)
    shutil.rmtree(repository)
    return os.environ | {"PYTHONPATH": str(site)}


def follow(page, environment):
    """Follow a page in a folder of its own. A model's folder there is used instead of the hub's model of that name."""
    (folder := Path(Path(page).stem)).mkdir()
    write_backbone(folder / ImageLabeller().backbone)
    write_sentence_encoder(folder / ENGLISH, " ".join(TOPICS.values()).split(), "mean_tokens", 16)
    call(sys.executable, "-P", ROOT / "tests/reader.py", ROOT / page, cwd=folder, env=environment)
    return folder


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def labels(path):
    return [row["label"] for row in rows(path)]


def ranking(folder):
    return [row["method"] for row in sorted(rows(folder / "table.csv"), key=lambda row: int(row["rank"]))]


def results(folder):
    return json.loads((folder / "results.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_readme_from_any_folder(source, repository, tmp_path):
    environment = install(source, repository)
    where = (
        "from fsl import files; from fsl.app import published; "
        "print(files.shipped('configs'), published.published_rows('smile_table2'))"
    )
    found = call(sys.executable, "-c", where, env=environment)
    assert str(tmp_path / "site/fsl/configs") in found
    assert "meta_gps" in found
    assert Path(f"site/fsl-{fsl.__version__}.dist-info").is_dir()

    folder = follow("README.md", environment)
    assert "SMILE" in (folder / "runs/smile_table2/table.md").read_text(encoding="utf-8")
    assert [results(run)["steps"] for run in folder.glob("runs/trpn-*")] == [2]
    assert set(labels(folder / "nodes.csv")) == set(labels(folder / "rows.csv")) == set(TOPICS)
    assert "<html" in (folder / "review.html").read_text(encoding="utf-8")


def test_the_papers_tutorial_and_the_how_to_guides_can_be_followed(repository):
    environment = install("git", repository)
    runs = follow("docs/papers.md", environment) / "runs"
    assert ranking(runs / "demo_table") == ["nearest_mean", "smile", "protonet"]
    protocols = results(runs / "trpn_demo")["protocols"]
    assert protocols["balanced"]["accuracy"] > protocols["independent"]["accuracy"]
    assert (runs / "t2/table.tex").exists()
    assert results(runs / "trpn")["steps"] == 2

    runs = follow("docs/how-to.md", environment) / "runs"
    assert (results(runs / "resumed")["resumed_from"], results(runs / "resumed")["steps"]) == (50, 100)
    protocols = results(runs / "pt_map")["protocols"]
    assert protocols["balanced"]["accuracy"] > protocols["dirichlet"]["accuracy"]


def test_the_researchers_tutorial_leads_from_a_class_to_a_paper(repository):
    folder = follow("docs/research.md", install("wheel", repository))
    assert ranking(folder / "runs/cosine_table") == ["nearest_mean", "smile", "cosine", "protonet"]

    tuned = yaml.safe_load((folder / "my_configs/method/graph/cosine_tuned.yaml").read_text(encoding="utf-8"))
    cell = next(folder.glob("runs/paper/cells/cosine_tuned-*"))
    assert results(cell)["config"]["optimizer"]["lr"] == tuned["optimizer"]["lr"] == 0.001
    assert len(rows(folder / "runs/paper/table.csv")) == 4 * 2
    if shutil.which("pdflatex"):
        call("pdflatex", "-interaction=nonstopmode", "paper", cwd=folder)


def test_the_labelling_tutorial_can_be_followed(repository):
    folder = follow("docs/your-data.md", install("wheel", repository))
    assert len(tomorrow := labels(folder / "tomorrow.csv")) == 30
    assert set(tomorrow) <= set(SHAPES)


def test_the_demo_runs_in_a_fresh_clone(repository):
    call("git", "clone", repository, "clone")
    borrowed = [f"BIN={Path(sys.executable).parent}", "READY="]
    few = "ARGS=trainer.max_steps=4 task.val_episodes=2 task.test_episodes=2 logger=none"
    printed = call("make", "demo", *borrowed, few, cwd="clone")
    assert "trpn on demo_images" in printed
    assert "SMILE" in Path("clone/runs/demo/table.md").read_text(encoding="utf-8")
    assert call("git", "status", "--porcelain", cwd="clone") == ""
