"""Write the generated parts of the docs: python -m experiments.docs.

These are docs/api.md, docs/keys.md, the READMEs in experiments/results, and the short tables in the other pages. A page
marks such a table with one of these comments above it, and `<!-- end -->` below it. reference/excerpts.py explains the
arguments:

  <!-- accuracy NAME KEY,KEY [KEY=A,B] -->  accuracy alone, from table.csv
  <!-- best NAME -->                        each method's best point of a grid, from table.csv
  <!-- columns NAME 1,2,5 [2=A] -->         some columns of table.md
"""

import re
from collections.abc import Callable
from pathlib import Path

from experiments.measure import RESULTS
from experiments.reference import api, excerpts, keys, results

ROOT = RESULTS.parent.parent
REFERENCES = {ROOT / "docs/api.md": api.page, ROOT / "docs/keys.md": keys.page}
PAGES = [ROOT / "README.md", *sorted(set((ROOT / "docs").glob("*.md")) - REFERENCES.keys())]
EXCERPTS: dict[str, Callable[..., str]] = {
    "accuracy": excerpts.accuracy,
    "best": excerpts.best,
    "columns": excerpts.columns,
}
PLACE = re.compile(rf"(<!-- ({'|'.join(EXCERPTS)}) (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(page: Path) -> str:
    def fill(place: re.Match[str]) -> str:
        return f"{place[1]}\n{EXCERPTS[place[2]](*place[3].split())}\n\n{place[4]}"

    return PLACE.sub(fill, page.read_text(encoding="utf-8"))


def everything() -> dict[Path, str]:
    """Return the text that each generated file should have."""
    references = {path: write() for path, write in REFERENCES.items()}
    return references | results.pages() | {path: filled(path) for path in PAGES}


if __name__ == "__main__":
    for path, text in everything().items():
        path.write_text(text, encoding="utf-8")
