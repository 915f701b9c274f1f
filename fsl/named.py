"""Find the classes and functions that settings name by their import path."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fsl.errors import FslError, first_line
from fsl.files import cache_dir, digest

_passed: dict[str, Callable[..., Any]] = {}  # objects from a script or notebook, which cannot be imported


def path_of(thing: Callable[..., Any]) -> str:
    """Register a class or function, and return the name under which `find` returns it."""
    target = f"{thing.__module__}.{thing.__qualname__}"
    _passed[target] = thing
    return target


def find(section: str, target: str) -> Any:
    try:
        found = _passed.get(target) or resolve_name(target)
    except (ImportError, ValueError, AttributeError) as error:
        raise FslError(f"Cannot import {section}._target_={target}: {first_line(error)}.") from error
    if not callable(found):
        raise FslError(f"{section}._target_={target} is not a class or function. Name one.")
    return found


def mark_used(target: str) -> None:
    """Record that this user has run a function by name, so that loading a checkpoint may call it too."""
    if not is_ours(target) and not was_used(target):
        with suppress(OSError):
            _mark(target).parent.mkdir(parents=True, exist_ok=True)
            _mark(target).write_text(target, encoding="utf-8")


def was_used(target: str) -> bool:
    return target in _passed or _mark(target).exists()


def _mark(target: str) -> Path:
    return cache_dir() / "factories" / digest(target)[:32]


def is_importable(target: str) -> bool:
    """Whether another process can import `target`."""
    return not target.startswith("__main__.") and "<" not in target


def is_ours(target: str) -> bool:
    return target.startswith("fsl.")


def parameters(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Return the parameters that `factory` accepts by name. A class with `**kwargs` also has its base class's."""
    found: dict[str, inspect.Parameter] = {}
    for function in constructors(factory):
        for name, each in inspect.signature(function).parameters.items():
            if name != "self" and each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                found.setdefault(name, each)
    return found


def constructors(factory: Callable[..., Any]) -> list[Callable[..., Any]]:
    """Return the constructors that a call's keyword arguments pass through, in order."""
    if not inspect.isclass(factory):
        return [factory]
    chain: list[Callable[..., Any]] = []
    for base in factory.__mro__:
        if inspect.isfunction(init := vars(base).get("__init__")) and base.__module__ != "torch.nn.modules.module":
            chain.append(init)
            if not takes_any_keyword(init):
                break
    return chain


def takes_any_keyword(function: Callable[..., Any]) -> bool:
    return any(each.kind == each.VAR_KEYWORD for each in inspect.signature(function).parameters.values())
