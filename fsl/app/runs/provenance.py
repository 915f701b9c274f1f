"""What a run depends on besides its config and data: the user's code, files of weights, and our methods' versions."""

import ast
import hashlib
import importlib.util
import inspect
import sys
import sysconfig
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

from fsl.app.settings.identity import Identity, identity
from fsl.app.settings.schema import Component, RunConfig
from fsl.encoders.hub import model_type, revision_of
from fsl.encoders.pretrained import PARTIAL, Pretrained
from fsl.errors import FslError
from fsl.files import digest, fingerprint
from fsl.named import find, is_importable

FRAMEWORKS = ("fsl", "torch", "builtins", "abc", "typing")
INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")}

_loaded: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def run_identity(config: RunConfig, data_sha256: str) -> Identity:
    key = identity(config, data_sha256)
    for section, part in config.parts.items():
        key |= provenance(section, part)
    return key


def provenance(section: str, component: Component) -> Identity:
    cls = find(section, component.target)
    ours = [base for base in _with_bases(cls) if base.__module__.startswith("fsl.")]
    found = {
        f"{section}'s version": sum(vars(base).get("version", 1) - 1 for base in ours),
        f"{section}'s code (contents)": _code_sha256(cls),
        f"{section}'s weights (contents)": _weights_sha256(component, cls),
    }
    return {key: value + 1 if isinstance(value, int) else value for key, value in found.items() if value}


def _with_bases(factory: Any) -> tuple[Any, ...]:
    """A class with its bases, or a function alone."""
    return getattr(factory, "__mro__", (factory,))


def _code_sha256(cls: Any) -> str | None:
    user_classes = [base for base in _with_bases(cls) if base.__module__.partition(".")[0] not in FRAMEWORKS]
    if not user_classes:
        return None
    files: dict[str, str] = {}
    for base in user_classes:
        _collect(base.__module__, base.__module__.partition(".")[0], files)
    if _loaded.setdefault(cls, digest(files)) != digest(files):
        raise FslError(f"The code of {cls.__name__} has changed since it was imported. Reload it, or restart Python.")
    # Hash the bytecode too where a file does not define the class: in a notebook, or inside a function.
    unimportable = [base for base in user_classes if not is_importable(f"{base.__module__}.{base.__qualname__}")]
    return digest([files, [_described(base, set()) for base in unimportable]])


def _collect(name: str, package: str, files: dict[str, str]) -> None:
    """Hash a module, and what it imports from its own package or from outside the installed libraries."""
    if name in files or name.partition(".")[0] in FRAMEWORKS or not (path := _file_of(name)):
        return
    if name.partition(".")[0] != package and INSTALLED & set(path.resolve().parents):
        return
    content = path.read_bytes()
    files[name] = hashlib.sha256(content).hexdigest()
    parent = name if path.stem == "__init__" else name.rpartition(".")[0]
    for imported in _imports(content, parent) if path.suffix == ".py" else ():
        _collect(imported, package, files)


def _file_of(name: str) -> Path | None:
    origin = getattr(sys.modules.get(name), "__file__", None)
    parent = name.rpartition(".")[0]
    if name not in sys.modules and (not parent or hasattr(sys.modules.get(parent), "__path__")):
        with suppress(ImportError, ValueError):  # It is imported only inside a function, or is no module.
            origin = getattr(importlib.util.find_spec(name), "origin", None)
    return Path(origin) if origin and Path(origin).is_file() else None


@lru_cache(maxsize=1024)  # A table asks for each of its cells, and a library such as timm has hundreds of files.
def _imports(source: bytes, parent: str) -> list[str]:
    found: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (parent or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), parent)
            found += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return found


def _described(thing: Any, seen: set[int]) -> Any:
    """Its bytecode and constants, and those of the functions and classes that it uses from the same module."""
    if isinstance(thing, CodeType):
        return [thing.co_code.hex(), thing.co_names, [_described(each, seen) for each in thing.co_consts]]
    if isinstance(thing, tuple | list):
        return [_described(each, seen) for each in thing]
    if not (inspect.isclass(thing) or inspect.isfunction(thing)) or id(thing) in seen:
        return repr(thing) if isinstance(thing, int | float | str) else None
    seen.add(id(thing))
    if inspect.isclass(thing):
        members = {name: value for name, value in vars(thing).items() if name != "__firstlineno__"}
    else:
        used = inspect.getclosurevars(thing)
        members = {"": (thing.__code__, thing.__defaults__), **used.nonlocals, **used.globals}
    own = {
        name: each for name, each in members.items() if getattr(each, "__module__", None) in (None, thing.__module__)
    }
    return {name: _described(each, seen) for name, each in own.items()}


def _weights_sha256(component: Component, cls: Any) -> str | None:
    """A hash of every file or folder that an argument names, or else of a hub model's revision."""
    found = {}
    for name, value in component.arguments.items():
        may_be_path = not cls.__module__.startswith("fsl.") or name == "model"  # Our other strings are not paths.
        if not (may_be_path and isinstance(value, str) and value.strip("./")):
            continue
        if (path := Path(value).expanduser()).exists():
            files = (
                [path] if path.is_file() else [p for p in sorted(path.iterdir()) if p.is_file() and p.name[0] != "."]
            )
            found[name] = _contents(tuple(files), fingerprint(files))
        if name == "model" and Pretrained in _with_bases(cls):
            if name not in found:
                found[name] = _revision(value, "model")
            if model_type(value, found[name]) in PARTIAL:  # Checkpoint format 2 read only a part of the image.
                found["reads"] = "the whole image"
    return digest(found) if found else None


@lru_cache(maxsize=8)
def _contents(files: tuple[Path, ...], version: str) -> str:
    sums = []
    for path in files:
        with path.open("rb") as file:
            sums.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(sums)


_revision = lru_cache(maxsize=8)(revision_of)  # A table asks for each of its cells.
