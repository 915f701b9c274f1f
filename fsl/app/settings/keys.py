"""Read a command's keys from its pydantic model. Each key is a field, with a type, a default and a help text."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel, ValidationError

from fsl import arguments
from fsl.errors import FslError, unknown


class Key(NamedTuple):
    default: Any  # None if it has none
    help: str
    is_text: bool  # whether the command line passes its value through unparsed
    is_path: bool


def _types(annotation: Any) -> list[Any]:
    """Return the types that a value, or the items in it, may have."""
    inner = [each for each in get_args(annotation) if isinstance(each, type) or get_args(each)]
    return [leaf for each in inner for leaf in _types(each)] or [annotation]


def _section(annotation: Any) -> type[BaseModel] | None:
    options = (annotation, *get_args(annotation)) if type(None) in get_args(annotation) else (annotation,)
    return next((each for each in options if isinstance(each, type) and issubclass(each, BaseModel)), None)


@cache
def keys_of(model: type[BaseModel]) -> dict[str, Key]:
    """Return the model's keys by dotted name. A field with no help text is not a key."""
    keys = {}
    for name, field in model.model_fields.items():
        name, section = field.alias or name, _section(field.annotation)
        default = None if field.is_required() or section else field.get_default(call_default_factory=True)
        if field.description:
            is_text = bool(section) or set(_types(field.annotation)) - {type(None)} == {str}
            keys[name] = Key(default, field.description, is_text, field.json_schema_extra == arguments.PATH)
        if section and not field.exclude:
            given = field.default.model_dump() if isinstance(field.default, BaseModel) else {}
            for inner, each in keys_of(section).items():
                keys[f"{name}.{inner}"] = each._replace(default=given.get(inner, each.default))
    return keys


def defaults_of(model: type[BaseModel]) -> dict[str, Any]:
    """Return the model's defaults as nested dictionaries. An optional section is None."""
    tree = {}
    for name, field in model.model_fields.items():
        if not field.is_required():
            default = field.get_default(call_default_factory=True)
            tree[field.alias or name] = default.model_dump() if isinstance(default, BaseModel) else default
        elif (section := _section(field.annotation)) and (inner := defaults_of(section)):
            tree[name] = inner
    return tree


def listed_keys(model: type[BaseModel]) -> dict[str, Key]:
    """Return the keys to show in --help and the docs, leaving out those that start with the model's `unlisted`."""
    return {name: key for name, key in keys_of(model).items() if not name.startswith(getattr(model, "unlisted", ()))}


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def assign(tree: dict[str, Any], values: Mapping[str, Any], model: type[BaseModel], also: Iterable[str] = ()) -> None:
    """Set `values` in `tree`. Each key must be in `tree`, in one of its sections' models, or in `also`."""
    leaves = dict(flatten(tree))
    sections = {"", *(key.rpartition(".")[0] for key in leaves), *(key for key in leaves if leaves[key] == {})}
    known = {*leaves, *also, *(key for key in keys_of(model) if key.rpartition(".")[0] in sections)}
    for key, value in values.items():
        if key not in leaves and any(name.startswith(f"{key}.") for name in known):
            raise FslError(f"{key} is a group of settings. Set one of them, as {key}.NAME=VALUE; see --help.")
        if key not in known:
            raise unknown("key", key, known, list_all=False)
        branch, rest = tree, key
        while rest not in branch and "." in rest:  # A key may be a file's name, which can contain dots.
            parent, rest = rest.split(".", 1)
            branch = branch[parent]
        branch[rest] = value


def validate(model: type[arguments.R], tree: Mapping[str, Any]) -> arguments.R:
    """Validate `tree`, and raise pydantic's first error as an FslError that names the key as the user types it."""
    try:
        return model.model_validate(tree)
    except ValidationError as error:
        raise arguments.invalid(error, unknown="Unknown key '{}'. See --help.") from None
