"""Generate docs/keys.md, from the commands' pydantic models and the docstrings of the methods and encoders."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from experiments.reference import markdown
from fsl import dashboards, named
from fsl.app.review.settings import ReviewConfig
from fsl.app.settings.compose import DEFAULT_DATA, compose_run
from fsl.app.settings.groups import GROUPS, Groups
from fsl.app.settings.keys import flatten, listed_keys
from fsl.app.settings.predict import PredictConfig
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.table_config import TableConfig
from fsl.app.settings.tune import TuneKeys

COMMANDS: dict[str, type[BaseModel]] = {
    "fsl.run": RunConfig,
    "fsl.table": TableConfig,
    "fsl.tune": TuneKeys,
    "fsl.predict": PredictConfig,
    "fsl.review": ReviewConfig,
    "fsl.dashboards": dashboards.Settings,
}
CLASSES = {"Methods": "method", "Graph encoders": "encoder", "Backbones": "backbone"}
INTRODUCTION = """\
You give settings to a command as `key=value` arguments. `--help` lists a command's keys, and `--cfg job` prints their
values without running it. [Runs and tables](runs.md) explains how settings combine. Where the default is empty, the
key has none, or its description gives it. Where there are two defaults, the first is for `smile` on a graph and the
second is for `trpn` on images."""
ARGUMENTS = """\
Each key below is an argument of the class. A variant, such as `smile_no_mixup` or `conv4_fast`, has the same keys as
the method or backbone that it extends. If you use a class of your own, its arguments become keys too. Where there
are two defaults, the first is for graphs and the second is for images."""


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_shown, value))
    return "" if value in (None, {}) else str(value).lower() if isinstance(value, bool) else str(value)


def _one_or_both(values: list[str]) -> str:
    return " / ".join(value or "null" for value in values) if len(set(values)) > 1 else values[0]


def _command_rows(model: type[BaseModel]) -> Iterator[list[str]]:
    runs = [dict(flatten(compose_run({"data": data}).plain())) for data in DEFAULT_DATA.values()] * (model is RunConfig)
    for name, key in listed_keys(model).items():
        varies = name.startswith(("task.", "optimizer.", "trainer.", "threads"))
        default = _one_or_both([_shown(run[name]) for run in runs if varies] or [_shown(key.default)])
        # Its default depends on the environment.
        yield [f"`{name}`", "fsl" if name == "wandb.project" else default, key.help]


def meanings(cls: type) -> dict[str, str]:
    """Read each argument's description from the Args section of the class's docstring, and of its bases'."""
    found: dict[str, str] = {}
    for base in cls.__mro__:
        args = inspect.cleandoc(base.__doc__ or "").partition("\nArgs:\n")[2]
        for names, text in re.findall(r"^    (\w[\w, ]*): (.*(?:\n {8}.*)*)", args, re.MULTILINE):
            found = dict.fromkeys(names.split(", "), " ".join(text.split())) | found
    return found


def _class_rows(section: str) -> Iterator[list[str]]:
    defaults: dict[tuple[str, str], dict[str, list[str]]] = {}  # For a class and argument: each option's, by kind.
    for kind, data in DEFAULT_DATA.items():
        group = f"method/{kind}" if section == "method" else section
        for option in Groups().options(group) if section != {"graph": "backbone", "image": "encoder"}[kind] else ():
            part = compose_run({"data": data, section: option}).parts[section]
            for name, value in part.arguments.items():
                defaults.setdefault((part.target, name), {}).setdefault(option, []).append(_shown(value))
    for (target, name), options in defaults.items():
        if not (text := meanings(named.find(section, target)).get(name)):
            raise ValueError(f"The docstring of {target} does not explain {name}.")
        option, values = next(iter(options.items()))  # The other options are its variants.
        yield [f"`{option}`", f"`{section}.{name}`", _one_or_both(values), text[0].upper() + text[1:]]


def known() -> set[str]:
    """Every key of every command."""
    arguments = {row[1].strip("`") for section in CLASSES.values() for row in _class_rows(section)}
    return arguments.union(*map(listed_keys, COMMANDS.values()))


def page() -> str:
    parts = [
        INTRODUCTION,
        " · ".join(f"[{name}](#{markdown.anchor(name)})" for name in (*COMMANDS, *CLASSES, "Choices")),
    ]
    for name, model in COMMANDS.items():
        parts += [f"## {name}", inspect.cleandoc(model.__doc__ or "")]
        parts.append(markdown.table(["Key", "Default", "Meaning"], _command_rows(model)))
    for name, section in CLASSES.items():
        parts += [f"## {name}", ARGUMENTS * (section == "method")]
        parts.append(markdown.table([f"`{section}=`", "Key", "Default", "Meaning"], _class_rows(section)))
    choices = (
        [f"[{group}](../configs/{group})", ", ".join(f"`{name}`" for name in Groups().options(group))]
        for group in GROUPS
    )
    parts += ["## Choices", markdown.table(["Group", "Options"], choices)]
    return markdown.page("The keys", "the commands' models and the classes' docstrings", parts)
