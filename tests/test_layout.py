"""Data flows from files to data sets, episodes, methods, results and reports. Imports follow it."""

import ast

import pytest

from tests.helpers import ROOT

FORBIDDEN = {
    "settings": "torch lightning fsl.episodes fsl.data fsl.encoders fsl.methods fsl.training fsl.tables fsl.reports",
    "episodes": "lightning hydra fsl.files fsl.data fsl.encoders fsl.methods fsl.training fsl.tables fsl.reports",
    "data": "fsl.encoders fsl.methods fsl.training fsl.tables fsl.reports",
    "encoders": "lightning hydra fsl.methods fsl.training fsl.tables fsl.reports",
    "methods": "lightning hydra wandb pathlib fsl.files fsl.training fsl.tables fsl.reports",
    "training": "fsl.tables fsl.labelling fsl.showing fsl.reports",
    "showing": "fsl.tables fsl.labelling",
    "reports": "torch fsl.data fsl.encoders fsl.methods fsl.training fsl.tables fsl.labelling fsl.showing",
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_flow_one_way(package):
    banned = tuple(f"{name}." for name in FORBIDDEN[package].split())
    found = [(path.name, name) for path in (ROOT / "fsl" / package).rglob("*.py") for name in imports(path)]
    assert found
    assert [(file, name) for file, name in found if f"{name}.".startswith(banned)] == []
