"""Validate the library's arguments against their type annotations."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Annotated, Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from fsl.errors import FslError

F = TypeVar("F", bound=Callable[..., Any])
Fraction = Annotated[float, Field(ge=0, le=1)]
PLAIN = (bool, int, float, str, type(None))
PARTS = {"graph": "the .graph of a GraphDataModule", "encoder": "an nn.Module"}


class Record(BaseModel):
    """An immutable pydantic model that rejects unknown fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


R = TypeVar("R", bound=BaseModel)
PATH: dict[str, Any] = {"format": "path"}


def setting(default: Any, help: str, **options: Any) -> Any:
    """Declare a field that is also a command key. Pass `...` as the default of a required key."""
    return Field(default, description=help, **options)


def path_setting(default: Any, help: str) -> Any:
    """Declare a key whose value is a path, in which ~ is expanded to the home folder."""
    return setting(default, help, json_schema_extra=PATH)


def listed(value: Any) -> list[Any]:
    """Convert a list, a string such as a,b or [a,b], or a single value to a list without duplicates."""
    if isinstance(value, str):
        value = [word.strip(" '\"") for word in value.strip("[]").split(",") if word.strip()]
    return list(dict.fromkeys(value)) if isinstance(value, list | tuple) else [value]


def invalid(error: ValidationError, *prefix: str, unknown: str = "Unknown argument '{}'.") -> FslError:
    """Convert pydantic's first error to an FslError that names the argument as the user types it."""
    first = error.errors()[0]
    # A union's branches add their own names to the location.
    name = ".".join(str(part) for part in (*prefix, *first["loc"]) if str(part).replace("_", "").isalnum())
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return FslError(unknown.format(name))
    if first["type"].startswith("missing"):
        return FslError(f"{name} is not set. Give it a value.")
    return FslError(f"{name}={first['input']} is not valid. {first['msg']}.")


@cache
def _adapter(function: Callable[..., Any], name: str) -> TypeAdapter:
    annotation = inspect.signature(function, eval_str=True).parameters[name].annotation
    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    return TypeAdapter(Any if annotation is inspect.Parameter.empty else annotation, config=config)


def validated(function: Callable[..., Any], arguments: Mapping[str, Any], *prefix: str) -> dict[str, Any]:
    """Validate each argument, and convert it to the type that `function` declares for it."""
    values = {}
    for name, value in arguments.items():
        try:
            values[name] = _adapter(function, name).validate_python(value)
        except ValidationError as error:
            raise invalid(error, *prefix, name) from None
    return values


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list | tuple) else type(value) in PLAIN


def recorded(init: F) -> F:
    """Decorate a constructor to record its arguments of plain types, including defaults, for `arguments_of`.

    Checkpoints store these arguments.
    """
    signature = inspect.signature(init)

    @wraps(init)
    def construct(self: object, *args: Any, **kwargs: Any) -> None:
        init(self, *args, **kwargs)
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        plain = {name: value for name, value in bound.arguments.items() if _is_plain(value)}
        plain = {name: list(value) if isinstance(value, tuple) else value for name, value in plain.items()}
        vars(self)["_arguments"] = arguments_of(self) | plain  # A base class has recorded its own.

    return cast(F, construct)


def arguments_of(thing: object) -> dict[str, Any]:
    return vars(thing).get("_arguments", {})


def checked(init: F) -> F:
    """Decorate a constructor to validate its arguments against their annotations, and to record them.

    `graph` and `encoder` are only checked with `isinstance`.
    """
    signature, record = inspect.signature(init), recorded(init)

    @wraps(init)
    def construct(self: object, *args: Any, **kwargs: Any) -> None:
        _, *given = signature.bind(self, *args, **kwargs).arguments.items()
        parts = {name: value for name, value in given if name in PARTS}
        for name, part in parts.items():
            if not isinstance(part, signature.parameters[name].annotation):
                raise TypeError(f"{name} must be {PARTS[name]}, not a {type(part).__name__}.")
        record(self, **parts | validated(init, {name: value for name, value in given if name not in PARTS}))

    return cast(F, construct)
