"""docs/api.md: every public name, with its signature and its docstring."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from typing import Any

from experiments.reference import markdown

MODULES = ("fsl", "fsl.data", "fsl.methods", "fsl.encoders", "fsl.training", "fsl.api")
# Other classes' members only override the hooks of these or of Lightning's classes.
WITH_MEMBERS = {"FewShotModule", "Task", "Method", "Graph", "GraphDataModule", "FeatureDataModule", "EpisodeScores"}
WITH_MEMBERS |= {"Labeller", "ImageLabeller", "TableLabeller"}
INTRODUCTION = """\
The names on this page are public, and will keep working in later releases. Any other name may change. Invalid input
raises `FslError`, or a built-in exception that names the argument. [The library](library.md) shows how the parts fit
together, and [the keys](keys.md#methods) explain each method's arguments."""


def public() -> dict[str, dict[str, Any]]:
    return {name: {key: getattr(import_module(name), key) for key in import_module(name).__all__} for name in MODULES}


def _call(name: str, function: Any) -> str:
    """Format a signature without its annotations, whose pydantic constraints would make it hard to read."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return name + re.sub(r"<class '[\w.]*?(\w+)'>", r"\1", str(inspect.Signature(parameters)))


def _text(docstring: str) -> str:
    """Convert a docstring to Markdown, with its Args and Attributes as lists."""
    text = re.sub(r"^    (\w[\w, ]*):", r"- `\1`:", inspect.cleandoc(docstring), flags=re.MULTILINE)
    text = re.sub(r"^ {8}", "  ", text, flags=re.MULTILINE)
    text = re.sub(
        r"(?:^>>> .*\n?)(?:.+\n?)*", lambda example: f"```\n{example[0].rstrip()}\n```\n", text, flags=re.MULTILINE
    )
    return text.replace("Args:\n", "Arguments:\n\n").replace("Attributes:\n", "Attributes:\n\n")


def _members(cls: type) -> Iterator[tuple[str, str]]:
    """Yield the attributes and methods that the class itself defines and documents."""
    (definition,) = ast.parse(inspect.getsource(cls)).body
    assert isinstance(definition, ast.ClassDef)
    for first, second in pairwise(definition.body):
        match first, second:
            case ast.AnnAssign(target=ast.Name(id=name), value=value), ast.Expr(value=ast.Constant(value=str(text))):
                yield f"{name} = {ast.unparse(value)}" if value else name, text
    for node in definition.body:
        if isinstance(node, ast.FunctionDef) and node.name[0] != "_" and (docstring := ast.get_docstring(node)):
            member = getattr(cls, node.name)
            yield _call(node.name, member) if callable(member) else node.name, docstring


def _entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### {name}"
    function = thing.__init__ if inspect.isclass(thing) else thing
    if inspect.isfunction(function) and function.__module__.startswith("fsl"):
        # Not marked as Python, or ruff would reformat the page.
        yield f"```\n{textwrap.fill(_call(name, function), 116, subsequent_indent='    ')}\n```"
    yield _text(thing.__doc__)
    if name in WITH_MEMBERS:
        yield "Members:"
        yield "\n".join(f"- `{call}`: {' '.join(text.partition('>>>')[0].split())}" for call, text in _members(thing))
    path = thing.__module__.replace(".", "/") + ".py"
    # A method's module cites its paper.
    cited = path.startswith(("fsl/methods/graph/", "fsl/methods/heads/")) and not path.endswith("base.py")
    yield f"In [{path}](../{path})." + f" {inspect.getdoc(inspect.getmodule(thing))}" * cited


def page() -> str:
    contents, parts, shown = [], [], []
    for module, things in public().items():
        contents.append([f"`{module}`", ", ".join(f"[{name}](#{markdown.anchor(name)})" for name in things)])
        parts.append(f"## {module}")
        for name, thing in things.items():
            if thing not in shown:  # fsl.api re-exports some names.
                shown.append(thing)
                parts += _entry(name, thing)
        if module == "fsl":
            parts += _entry("Labeller", things["TableLabeller"].__base__)
    overview = markdown.table(["Import from", "Names"], contents)
    return markdown.page("The Python API", "the docstrings", [INTRODUCTION, overview, *parts])
