"""A README for each folder of experiments/results, and one that lists them."""

from pathlib import Path

import yaml

from experiments.measure import COMMANDS, CURVE, RESULTS
from experiments.reference import markdown

NOTES: dict[str, dict[str, str]] = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
SOURCE = "experiments/commands.yaml and experiments/reference/results.yaml"
INTRODUCTION = """\
Each folder holds the output of one command. `python -m experiments.measure NAME` runs that command again.
[Results](../../docs/results.md) discusses the findings. clothing20, cora70 and coauthor_cs are stand-in graphs, not the
paper's, and `budget=quick` is a shortened schedule."""
FILES = {"table.md": "The whole table", "table.csv": "Its rows, with each seed", CURVE: "The learning curve"}


def _title(name: str) -> str:
    """Return a result's title from results.yaml, or else from its table."""
    if title := NOTES.get(name, {}).get("title"):
        return title
    first = (RESULTS / name / "table.md").read_text(encoding="utf-8").partition("\n")[0]
    if not first.startswith("# "):
        raise ValueError(f"{name}'s table has no title. Give it one in experiments/reference/results.yaml.")
    return first.removeprefix("# ")


def _folder(name: str) -> str:
    folder = RESULTS / name
    links = [f"[{text}]({file})" for file, text in FILES.items() if (folder / file).exists()]
    parts = [NOTES.get(name, {}).get("about", ""), f"```\npython -m {COMMANDS[name]}\n```"]
    parts.append(f"![{_title(name)}](figure.png)" * (folder / "figure.png").exists())
    parts.append(" · ".join([*links, "[How to read it](../../../docs/results.md)", "[All results](../README.md)"]))
    return markdown.page(_title(name), SOURCE, parts)


def pages() -> dict[Path, str]:
    for name in NOTES.keys() - COMMANDS.keys():
        raise ValueError(f"{name} is not a stored result. Remove it from experiments/reference/results.yaml.")
    rows = ([f"[{name}]({name}/README.md)", _title(name)] for name in sorted(COMMANDS))
    index = markdown.page("Stored results", SOURCE, [INTRODUCTION, markdown.table(["Folder", "What it holds"], rows)])
    return {RESULTS / "README.md": index} | {RESULTS / name / "README.md": _folder(name) for name in COMMANDS}
