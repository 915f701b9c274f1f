"""What the commands share: parsing the command line, and ending with a message rather than a traceback."""

import io
import logging
import re
import signal
import sys
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import yaml
from pydantic import BaseModel

from fsl.app.settings.grids import as_text
from fsl.app.settings.groups import Groups
from fsl.app.settings.keys import listed_keys
from fsl.app.settings.overrides import parse
from fsl.console import say
from fsl.errors import FslError, Interrupted


def hush_libraries() -> None:
    """Drop Lightning's start-up notices, and advice that concerns our code rather than the user's."""
    logging.getLogger("hydra.utils").disabled = True
    logging.disable(logging.INFO)
    warnings.filterwarnings("ignore", module=r"(lightning|torch_geometric|wandb|torch\.jit)")


def raise_on_signals() -> None:
    def interrupt(signum: int, _: object) -> None:
        raise Interrupted(signum)

    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, interrupt)


def usage(text: str | None, model: type[BaseModel], *groups: str) -> str:
    """A command's help: its examples, its keys, and the choices in some config groups."""
    lines = [text or "", "Keys:"]
    for name, key in listed_keys(model).items():
        meaning = re.sub(r"\[(.*?)\]\(\S*?\)", r"\1", key.help).replace("`", "")
        meaning += "" if key.default in (None, "", [], {}) else f" ({as_text(key.default)})"
        lines.append(textwrap.fill(meaning, 110, initial_indent=f"  {name:<28} ", subsequent_indent=" " * 31))
    for group in groups:
        lines += [
            f"\nChoices in {group}:",
            textwrap.indent(textwrap.fill(", ".join(Groups().options(group)), 100), "  "),
        ]
    return "\n".join(lines)


def main(
    job: Callable[[dict[str, Any]], int],
    show: Callable[[dict[str, Any]], Any],
    text: str | None,
    model: type[BaseModel],
    groups: Sequence[str] = (),
    words: Sequence[str] | None = None,
) -> NoReturn:
    """Run `job` on the command line's settings. `show` gives the config for --cfg. The rest is for --help."""
    words = list(sys.argv[1:] if words is None else words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot encode every sign in a table.
        sys.stdout.reconfigure(errors="replace")
    hush_libraries()
    raise_on_signals()
    try:
        if {"-h", "--help"} & set(words):
            print(usage(text, model, *groups))
            sys.exit(0)
        if {"-m", "--multirun"} & set(words):
            raise FslError("There is no --multirun. To run many settings, use python -m fsl.table.")
        if "--config-dir" in words[:-1]:
            at = words.index("--config-dir")
            words[at : at + 2] = [f"config_dir={words[at + 1]}"]
        if "--cfg" in words:
            config = show(parse((word for word in words if word not in ("--cfg", "job", "--resolve")), model))
            print(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), end="")
            sys.exit(0)
        sys.exit(job(parse(words, model)))
    except FslError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except Interrupted:
        say("Stopped. Run the same command again to resume from the last save.")
        raise
