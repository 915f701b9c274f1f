"""A person's labels are never lost, and never land on another item."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsl import FslError, TableLabeller, api
from fsl.files import replacing
from tests.helpers import ROOT
from tests.labelling.made import write_backbone

TABLE = ["data=table", "data.path=items.csv", "data.text_encoder=words"]
FORMATS = pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "jsonl"])


@pytest.fixture(autouse=True)
def items(per_test, example_files):
    """A table with no ids."""
    table = pd.read_csv("my_graph/nodes.csv").drop(columns="id").head(60)
    table.assign(price=np.arange(60) / 4, day="2024-01-25").to_csv("items.csv", index=False)


def read(path):
    suffix = Path(path).suffix
    if suffix in (".csv", ".tsv"):
        return pd.read_csv(path, sep="," if suffix == ".csv" else "\t", dtype=str, keep_default_na=False)
    if suffix == ".xlsx":
        return pd.read_excel(path, engine="calamine", dtype=str, keep_default_na=False)
    return pd.read_parquet(path) if suffix == ".parquet" else pd.read_json(path, lines=True, dtype=False)


def write(table, path):
    suffix = Path(path).suffix
    if suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    elif suffix in (".xlsx", ".parquet"):
        (table.to_excel if suffix == ".xlsx" else table.to_parquet)(path, index=False)
    else:
        table.to_csv(path, sep="," if suffix == ".csv" else "\t", index=False)


def given(*words):
    """The labels that a run takes as a person's, by id."""
    api.predict(*words, "out=result.csv")
    return dict(read("result.csv").query("source == 'given'")[["id", "label"]].to_numpy().tolist())


def filled_in(count=10, words=TABLE):
    """Fill in the suggestions, each with a class of its own."""
    api.predict(*words, "suggest=next.csv", f"suggest_count={count}")
    write(table := read("next.csv").assign(label=[f"own {i}" for i in range(count)]), "next.csv")
    return table


def test_a_filled_in_suggestion_file_is_kept(capsys):
    filled_in()
    Path("next.csv").chmod(0o600)
    content = Path("next.csv").read_bytes()
    api.predict(*TABLE, "suggest=next.csv")
    assert "It is kept as next.kept-1.csv" in capsys.readouterr().err
    filled_in()
    api.predict(*TABLE, "suggest=next.csv")
    assert [path.read_bytes() for path in sorted(Path().glob("next.kept*"))] == [content] * 2
    assert Path("next.kept-1.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("key", ["out", "suggest", "report", "save"])
def test_no_output_destroys_a_file_of_ones_own(key):
    Path("labels.csv").write_text("id,label\n20,music\n")
    api.predict(*TABLE, f"{key}=labels.csv")
    api.predict(*TABLE, f"{key}=labels.csv")
    assert [path.read_text() for path in Path().glob("labels.kept*")] == ["id,label\n20,music\n"]


@FORMATS
def test_out_is_in_the_format_of_its_name_and_is_replaced_until_it_is_edited(suffix, monkeypatch):
    write(read("items.csv").replace({"music": "=1+1", "sailing": "007"}), "items.csv")
    api.predict(*TABLE, f"out=o.{suffix}", "probabilities=true")
    monkeypatch.setenv("FSL_CACHE_DIR", "elsewhere")
    predictions = api.predict(*TABLE, f"out=o.{suffix}")["predictions"]
    out = read(f"o.{suffix}")
    assert [*out.columns] == ["id", "label", "confidence", "source", "original", "fingerprint"]
    assert [cell.removeprefix("'") for cell in out["label"]] == [row["label"] for row in predictions]
    assert not [*Path().glob("*.kept*")]
    write(out.assign(note=["ask Ann", *[""] * (len(out) - 1)]), f"o.{suffix}")
    api.predict(*TABLE, f"out=o.{suffix}")
    assert read(f"o.kept-1.{suffix}")["note"][0] == "ask Ann"


def test_a_format_that_is_not_written_is_refused():
    with pytest.raises(FslError, match=r"out=o\.ods is in a format that fsl cannot write"):
        api.predict(*TABLE, "out=o.ods")


@FORMATS
def test_corrections_in_out_are_labels_and_the_rest_stay_predictions(suffix):
    api.predict(*TABLE, f"out=o.{suffix}")
    out = read(f"o.{suffix}")
    out.loc[:9, "label"], out.loc[10, "source"] = "knitting", "given"
    write(out, f"o.{suffix}")
    assert given(*TABLE, f"labels=o.{suffix}") == dict(out[:11][["id", "label"]].to_numpy().tolist())
    assert sum(api.predict(*TABLE, "labels=result.csv")["examples"].values()) == 12 + 11


def test_out_without_the_column_that_shows_corrections_is_refused():
    api.predict(*TABLE, "out=o.csv")
    write(read("o.csv").drop(columns="original"), "o.csv")
    with pytest.raises(FslError, match="lacks the column 'original'"):
        api.predict(*TABLE, "labels=o.csv")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table.sort_values("text"), []),
        (lambda table: pd.concat([table[:1].assign(text="new"), table]), []),
        (lambda table: table[::-1].iloc[:, ::-1].assign(extra=range(60), more="x"), []),
        (lambda table: table[::-1].assign(id=range(60)), []),
        (lambda table: table[::-1], ["data.columns.ignore=[price]"]),
        (
            lambda table: table[::-1].assign(day="1/25/2024", price=table["price"].astype(float).map("{:.3f}".format)),
            [],
        ),
    ],
    ids=["sorted", "inserted", "more columns", "ids added", "column ignored", "respelled"],
)
def test_labels_follow_their_rows(change, words):
    wanted = dict(filled_in()[["text", "label"]].to_numpy().tolist())
    write(table := change(read("items.csv")), "items.csv")
    first = 0 if "id" in table else 2
    found = given(*TABLE, "labels=next.csv", *words)
    assert {table["text"].iloc[int(name) - first]: label for name, label in found.items()} == wanted


@pytest.mark.parametrize("ids", [False, True])
def test_another_table_gets_none_of_them(ids, capsys):
    table = read("items.csv").assign(**{"id": range(60)} if ids else {})
    write(table, "items.csv")
    filled = filled_in()
    write(table.assign(text=table["text"] + " in february"), "items.csv")
    assert given(*TABLE, "labels=next.csv") == {}
    assert "10 label(s) in next.csv are for items that are gone" in capsys.readouterr().err
    write(filled.assign(fingerprint=""), "next.csv")
    assert len(given(*TABLE, "labels=next.csv")) == 10


@pytest.mark.parametrize("method", ["multiview", "diffusion"])
def test_a_nodes_label_survives_new_edges_and_stays_off_another_node(method):
    graph = ["data=graph", "data.path=my_graph"]
    first, second = filled_in(2, graph)["id"]
    nodes = read("my_graph/nodes.csv")
    nodes.loc[nodes["id"] == second, "text"] = "another page"
    write(nodes, "my_graph/nodes.csv")
    with Path("my_graph/edges.csv").open("a") as edges:
        edges.write(f"{first},page-000\n")
    assert given(*graph, f"method={method}", "labels=next.csv") == {first: "own 0"}


def test_a_label_follows_its_photo(tmp_path, capsys):
    model = write_backbone(tmp_path / "model")
    photos = ["data=images", "data.path=examples", "input=unsorted", f"backbone={model}", "data.size=28"]
    renamed, filed, gone, replaced = filled_in(4, photos)["photo"].map(Path)
    renamed.rename("unsorted/z.png")
    Path("examples/own 1").mkdir()
    filed.rename("examples/own 1/a.png")
    gone.unlink()
    shutil.copy("examples/circle/0.png", replaced)
    assert given(*photos, "labels=next.csv") == {"z.png": "own 0", "examples/own 1/a.png": "own 1"}
    assert f"'{gone.name}', '{replaced.name}'" in capsys.readouterr().err
    Path("plain.csv").write_text(f"id,label\nz.png,circle\n{gone.name},circle\n")
    assert given(*photos, "labels=plain.csv") == {"z.png": "circle"}
    assert f"'{gone.name}'" in capsys.readouterr().err


def test_files_of_the_first_format_open_whole():
    Path("plain.csv").write_text("id,label\n20,music\n21,'=a\n22,\n")
    Path("old_out.csv").write_text("id,label,confidence\n20,music,0.5\n21,'=a,1.0\n")
    assert given(*TABLE, "labels=plain.csv") == given(*TABLE, "labels=old_out.csv") == {"20": "music", "21": "'=a"}


def test_suggestions_show_each_items_cells():
    write(read("items.csv").assign(source="=mail"), "items.csv")
    suggested, table = filled_in(), read("items.csv")
    assert [*suggested.columns] == ["id", "label", "text", "price", "day", "source (item)", "fingerprint"]
    assert suggested["text"].tolist() == table["text"][suggested["id"].astype(int) - 2].tolist()
    assert {*suggested["source (item)"]} == {"'=mail"}


def test_outputs_keep_their_mode_and_their_link():
    api.predict(*TABLE, "out=o.csv", "save=a.fsl")
    Path("o.csv").chmod(0o600)
    Path("a.fsl").chmod(0o640)
    Path("link.csv").symlink_to("o.csv")
    api.predict(*TABLE, "out=link.csv", "save=a.fsl")
    assert [Path(name).stat().st_mode & 0o777 for name in ("o.csv", "a.fsl")] == [0o600, 0o640]
    assert Path("link.csv").is_symlink()


def test_a_second_writer_of_one_labeller_waits_for_the_first():
    second = threading.Thread(target=api.predict, args=[*TABLE, "save=a.fsl"])
    api.predict(*TABLE, "save=first.fsl")
    with replacing(Path("a.fsl")) as file:
        file.write(Path("first.fsl").read_bytes()[:100])
        file.flush()
        second.start()
        second.join(2)
        assert (Path(".a.fsl.partial").stat().st_size, Path("a.fsl").exists()) == (100, False)
    second.join()
    assert len(TableLabeller.load("a.fsl").classes_) == 4


@pytest.mark.slow
def test_two_commands_with_one_save_leave_a_whole_labeller():
    Path("labels.csv").write_text("id,label\n20,music\n")
    command = [sys.executable, "-m", "fsl.predict", *TABLE, "save=a.fsl"]
    both = [subprocess.Popen([*command, f"seed={seed}"], env=os.environ | {"PYTHONPATH": str(ROOT)}) for seed in (0, 1)]
    assert [process.wait() for process in both] == [0, 0]
    assert len(TableLabeller.load("a.fsl").classes_) == 4
    assert [path.read_text() for path in Path().glob("labels.kept*")] == ["id,label\n20,music\n"]


def test_a_saved_words_labeller_holds_no_word_of_the_rows():
    table = read("items.csv")
    table.loc[30:40, "text"] += " Kowalczyk pin 48213977"
    write(table, "items.csv")
    api.predict(*TABLE, "save=a.fsl")
    with np.load("a.fsl") as archive:
        stored = b"".join(archive[name].tobytes() for name in archive).replace(b"\0", b"").lower()
    assert [word for word in (b"kowalczyk", b"48213977", b"telescope") if word in stored] == []


def test_a_saved_labeller_remembers_the_columns():
    table = read("items.csv").rename(columns={"label": "Topic"}).assign(Ticket=[f"T{i}" for i in range(60)])
    write(table, "items.csv")
    api.predict(*TABLE, "data.columns.id=Ticket", "data.columns.label=Topic", "save=a.fsl")

    def ids(new, *words):
        write(new, "new.csv")
        return [row["id"] for row in api.predict("labeller=a.fsl", "input=new.csv", *words)["predictions"]]

    assert ids(table[11:14]) == ["T12", "T13"]
    assert ids(table[12:14].assign(Key=["a", "b"]), "data.columns.id=Key") == ["a", "b"]
    assert ids(table[12:14].drop(columns=["Ticket", "Topic"])) == ["2", "3"]
