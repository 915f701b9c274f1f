"""Parse the command line's `key=value` arguments."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from pydantic import BaseModel

from fsl.app.settings.keys import keys_of
from fsl.app.settings.predict import PredictConfig
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.table_config import TableConfig
from fsl.errors import FslError

ARGUMENTS = ("method.", "encoder.", "backbone.")  # These keys are the arguments of a class that is not yet imported.


def parse(words: Iterable[str], *models: type[BaseModel]) -> dict[str, Any]:
    """Return values by dotted key, parsed with Hydra's grammar. The value of a text key is kept exactly as typed."""
    keys = {
        name: key for model in (RunConfig, TableConfig, PredictConfig, *models) for name, key in keys_of(model).items()
    }
    values: dict[str, Any] = {}
    for word in words:
        name, equals, text = word.lstrip("+").partition("=")
        if not (name and equals and text):
            raise FslError(f"Cannot understand '{word}'. Settings take the form key=value; see --help.")
        if name in keys and keys[name].is_text:
            text = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
            values[name] = None if text == "null" else str(Path(text).expanduser()) if keys[name].is_path else text
            continue
        try:
            items = _parser().parse_override(f"key=[{text}]").value()  # In brackets, `a,b` is a list and not a sweep.
        except HydraException:
            if not name.startswith(ARGUMENTS):
                raise FslError(f"Cannot understand '{word}'. Put the value in quotes, as in key=\"'a b'\".") from None
            items = [text]
        values[name] = items[0] if isinstance(items, list) and len(items) == 1 else items
    return values


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()
