"""List the options in Hydra's config groups, and compose a config from chosen options."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from fsl.app.settings.identity import without
from fsl.app.settings.keys import defaults_of
from fsl.app.settings.schema import AugmentConfig, BackboneConfig, PretrainConfig, RunConfig
from fsl.errors import FslError, first_line, unknown
from fsl.files import digest, fingerprint, shipped

KINDS = ("graph", "image")
GROUPS = ("backbone", "data", "encoder", "exp", "method/graph", "method/image", "table")
FOR_IMAGES: dict[str, Any] = {"backbone": BackboneConfig, "augment": AugmentConfig, "pretrain": PretrainConfig}

_added: dict[tuple[str, str], dict[str, Any]] = {}  # options that have no file


def add_option(group: str, name: str, config: dict[str, Any]) -> None:
    """Register an option that has no YAML file. Only this process sees it."""
    _added[group, name] = config


class Groups:
    """The config groups in fsl's `configs/` and in the user's `config_dir`, which has the same layout."""

    def __init__(self, config_dir: str | None = None) -> None:
        self.extra = Path(config_dir).absolute() if config_dir else None
        if self.extra and not self.extra.is_dir():
            raise FslError(f"config_dir={config_dir} is not a folder. Correct the path.")
        self.roots = [shipped("configs"), *filter(None, [self.extra])]
        self._version = fingerprint(sorted(self.extra.rglob("*.yaml"))) if self.extra else ""
        self._version += digest(list(_added.values()))
        if self.extra:
            _check_files(self.extra)

    def options(self, group: str) -> list[str]:
        files = {path.stem for root in self.roots for path in (root / group).glob("*.yaml")}
        return sorted(files | {name for where, name in _added if where == group})

    def added(self, group: str, name: str) -> dict[str, Any] | None:
        """Return the config registered with `add_option`, or None if there is none or a user's file overrides it."""
        shadowed = self.extra and (self.extra / group / f"{name}.yaml").exists()
        return None if shadowed else copy.deepcopy(_added.get((group, name)))

    def check(self, group: str, name: object, what: str) -> str:
        if (group, name) == ("data", "table"):
            raise FslError("data=table is for fsl.predict and fsl.review. To train, use data=graph or data=images.")
        if name not in self.options(group):
            raise unknown(what, str(name), self.options(group))
        return str(name)

    def compose(self, config: str | None, **choices: str) -> dict[str, Any]:
        """Compose the primary config `config` with the given option for each group."""
        words = tuple(f"{'+' * (group == 'exp' or config is None)}{group}={name}" for group, name in choices.items())
        return copy.deepcopy(_compose(config, words, self.extra, self._version))

    def read(self, group: str, name: str) -> dict[str, Any]:
        """Return one option of a group, without any other layer."""
        tree = self.compose(None, **{group: name})  # Hydra would not look for a primary config in the user's folder.
        return tree.get(group, tree)  # It may have "@package _global_", as a method has.


def _check_files(folder: Path) -> None:
    """Raise FslError for a config file that Hydra would silently ignore."""
    for path in (path for group in GROUPS for path in (folder / group).glob("*.y*ml")):
        ours = shipped("configs") / path.relative_to(folder)
        if path.suffix == ".yml":
            raise FslError(f"{path} would not be read. End its name in .yaml.")
        if ours.exists() and ours.read_bytes() != path.read_bytes():
            raise FslError(f"{path} would not be read, because fsl already has a '{path.stem}'. Rename it.")


def search_path(folder: PurePath) -> str:
    """Return the override that adds `folder` to Hydra's search path. Hydra would double Windows backslashes."""
    quoted = QuotedString(f"file://{folder.as_posix()}", Quote.single).with_quotes()
    return f"hydra.searchpath=[{quoted}]"


@lru_cache(maxsize=512)
def _compose(config: str | None, words: tuple[str, ...], extra: Path | None, version: str) -> Any:
    search = [search_path(extra)] if extra else []
    try:
        with _own_hydra(extra):
            return OmegaConf.to_container(compose(config, [*words, *search]), resolve=True)
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise FslError(f"Cannot compose {' '.join(words) or config}: {first_line(error)}. Check its YAML.") from error


@contextmanager
def _own_hydra(extra: Path | None) -> Iterator[None]:
    """Use a fresh Hydra and then restore the caller's. Hydra is a singleton, and the caller may be using it too."""
    theirs = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    store = ConfigStore.instance()
    before, store.repo = store.repo, {key: node for key, node in store.repo.items() if key not in ("method", "data")}
    try:
        common = without(defaults_of(RunConfig), "data", "exp", "config_dir")
        images = {name: defaults_of(model) for name, model in FOR_IMAGES.items()}
        store.store("common", common, package="_global_")
        store.store("common_for_images", images, package="_global_")
        for (group, name), config in _added.items():
            if not (extra and (extra / group / f"{name}.yaml").exists()):  # Hydra would merge the two.
                store.store(name, config, group, package="_global_")
        with initialize_config_dir(str(shipped("configs")), version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra, store.repo = theirs, before
