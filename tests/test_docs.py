"""The manual's commands, examples, links and tables."""

import doctest
import re
import shlex
import sys
from importlib import import_module
from pathlib import Path

import pytest
import yaml

import fsl
from experiments import docs, measure
from experiments.reference import api as api_reference
from experiments.reference import excerpts, keys, markdown
from fsl import api, dashboards
from fsl.app import cli, jobs
from fsl.app.reports.csv_text import as_csv
from fsl.app.review.settings import compose_review
from fsl.app.settings.keys import defaults_of, keys_of
from fsl.app.settings.overrides import parse
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.table import plan
from fsl.app.settings.table_config import compose_table
from fsl.app.settings.tune import compose_search
from fsl.app.tables.choose import choose
from fsl.arguments import setting
from tests.helpers import GRAPH, ROOT
from tests.reader import BLOCK, generated, save

PAGES = pytest.mark.parametrize("page", docs.PAGES, ids=lambda page: page.name)
TARGETS = {f"reproduce-table{n}": f"fsl.table +table=smile_table{n}" for n in range(1, 5)}
TARGETS["dashboards"] = "fsl.dashboards"


def text_of(page):
    return page.read_text(encoding="utf-8")


def commands(text):
    """Each as a module and its words."""
    for target, arguments in re.findall(r'(?:^|`)make ([\w-]+)(?: ARGS="(.*?)")?', text, re.MULTILINE):
        assert target in TARGETS or re.search(rf"^{target}:", text_of(ROOT / "Makefile"), re.MULTILINE)
        if target in TARGETS:
            yield shlex.split(f"{TARGETS[target]} {arguments}")
    for line in re.findall(r"-m (fsl\.[^`#\n]*)", text):
        yield [word for word in shlex.split(line) if word not in ("--cfg", "job", "--help")]


def check(module, *words):
    """Settings are checked as the command checks them, short of touching data."""
    values = parse(words)
    if module == "fsl.tune":
        search = compose_search(values)
        choose(search, [{"method": row, "accuracy": i} for i, row in enumerate(search.points)])
    elif module == "fsl.table":
        table = compose_table(values)
        if table.kind in ("scores", "theory"):
            few = {key: getattr(table, key)[:1] for key in ("datasets", "train_tasks", "shots")}
            few["methods"] = table.methods if "methods" in values else table.methods[-1:]
            few["dropped"] = [*table.dropped, *table.methods]
            assert all(cell.config for cell in plan(table.model_copy(update={"seeds": 1, **few})).cells)
    else:
        checks = {
            "fsl.run": jobs.configure,
            "fsl.predict": jobs.configure_predict,
            "fsl.examples": dict,
            "fsl.doctor": dict,
        }
        checks["fsl.review"] = compose_review
        (checks | {"fsl.dashboards": dashboards._settings})[module](values)


@PAGES
def test_its_examples_run_and_its_commands_are_accepted(page, tmp_path, monkeypatch):
    text = text_of(page)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "my_methods", raising=False)
    for mark, language, code in BLOCK.findall(text):
        if mark.startswith("file "):
            save(mark.removeprefix("file "), code)
        elif language == "python":
            exec(generated(code) if mark else code, {})
    for folder in {*re.findall(r"checkpoint=(runs/(?:a|resumed|big_graph))\b", text)}:
        api.run(*GRAPH, f"out={folder}")
    for words in dict.fromkeys(map(tuple, commands(text))):
        check(*words)


def test_a_mistaken_command_would_be_noticed():
    (words,) = commands('`make reproduce-table2 ARGS="methods=smile,gnp"`')
    with pytest.raises(api.FslError, match="Unknown method 'gnp'"):
        check(*words)


def test_what_make_docs_writes_is_current():
    stale = [path for path, text in docs.everything().items() if not path.exists() or text_of(path) != text]
    assert stale == [], "Run make docs."


def test_the_keys_page_gives_both_defaults_where_graphs_and_images_differ():
    assert "| `trpn` | `method.init` | random / differences |" in text_of(ROOT / "docs/keys.md")


def test_an_excerpt_has_the_chosen_rows_and_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(excerpts, "RESULTS", tmp_path.parent)
    Path("table.md").write_text("A CPU.\n\n| a | b | c |\n| --- | --- | ---: |\n| x | 5 | 1 |\n| y | 20 | 2 |\n")
    assert excerpts.columns(tmp_path.name, "1,3", "2=20") == "A CPU.\n\n| a | c |\n| --- | ---: |\n| y | 2 |"
    row = {"data": "d", "method": "m", "transductive": False, "accuracy": 70, "accuracy_ci95": 1}
    Path("table.csv").write_text(as_csv([row, row | {"accuracy": 80}]))
    with pytest.raises(ValueError, match="Several rows"):
        excerpts.accuracy(tmp_path.name, "data")
    with pytest.raises(ValueError, match="no row with method=n"):
        excerpts.accuracy(tmp_path.name, "data", "method=m,n")


def test_every_stored_result_has_its_command():
    assert {path.name for path in measure.RESULTS.iterdir() if path.is_dir()} == set(measure.COMMANDS)


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not (anchor and target.exists()):
        return target.exists()
    return anchor in map(markdown.anchor, re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(target)), re.MULTILINE))


def test_links_lead_somewhere():
    pages = [*docs.PAGES, *docs.REFERENCES, ROOT / "CONTRIBUTING.md", *measure.RESULTS.rglob("README.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)(.+?)\)", text_of(page))]
    for folder in ("fsl", "configs", "experiments", "tests"):
        for path in (path for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".yaml", ".html", ".js")):
            links += [(ROOT / "README.md", link) for link in re.findall(r"docs/[\w-]+\.\w+(?:#[\w-]+)?", text_of(path))]
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []
    assert not leads_somewhere(ROOT / "README.md", "docs/keys.md" + "#nowhere")


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([^#)]+)", text_of(ROOT / "README.md")))
    assert linked == {path.name for path in (ROOT / "docs").glob("*.md")}


def test_every_public_name_is_in_the_reference_with_a_docstring():
    page = text_of(ROOT / "docs/api.md")
    for things in api_reference.public().values():
        for name, thing in things.items():
            assert len((thing.__doc__ or "").split()) >= 8, name
            assert f"\n### {name}\n" in page


def test_every_key_has_its_help():
    for name, model in keys.COMMANDS.items():
        explained = {*keys_of(model)}
        plain = {field.alias or key for key, field in model.model_fields.items() if not field.exclude}
        assert not {key for key in plain - explained if not any(each.startswith(f"{key}.") for each in explained)}, name


def test_a_new_field_is_a_key_with_its_type_default_and_help():
    class Longer(RunConfig):
        tag: str = setting("none", "A word for the run")

    assert parse(["tag=007", "method.add=false", "method.weights=a (1).pt"], Longer) == {
        "tag": "007",
        "method.add": False,
        "method.weights": "a (1).pt",
    }
    assert defaults_of(Longer)["tag"] == "none"
    assert re.search(r"tag +A word for the run \(none\)", cli.usage("", Longer))
    assert ["`tag`", "none", "A word for the run"] in keys._command_rows(Longer)


def test_the_docstrings_examples_run():
    sources = [path for path in (ROOT / "fsl").rglob("*.py") if ">>> " in text_of(path)]
    modules = [import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)) for path in sources]
    results = [doctest.testmod(module) for module in modules]
    assert sum(each.attempted for each in results) > 10 and not any(each.failed for each in results)


def test_the_prose_names_no_unknown_key():
    known = keys.known()
    groups = "task|data|method|encoder|backbone|optimizer|trainer|augment|pretrain|wandb|sweep"
    named = set(re.findall(rf"`((?:{groups})\.[\w.]*\w)[`=]", " ".join(map(text_of, docs.PAGES))))
    assert named - known == {"trainer.predict"}  # Lightning's method


def test_the_citation_has_the_version_and_both_papers():
    citation = yaml.safe_load(text_of(ROOT / "CITATION.cff"))
    assert citation["version"] == fsl.__version__
    assert [each["title"].split()[0] for each in citation["references"]] == ["Dual-level", "Transductive"]
