"""Choose a method's settings on validation classes, and save them as a new method.

  python -m fsl.tune method=smile data=cora70 grid.optimizer.lr=0.001,0.005,0.025 grid.method.hidden=16,64,256
  python -m fsl.tune method=cosine config_dir=my_configs datasets=cora70,coauthor_cs seeds=2

It runs every combination of the grid's values. It scores no test class, and needs no W&B account. seeds=, jobs=,
budget=, train_tasks=, shots= and launcher= work as in fsl.table, and any other key of fsl.run is passed to every run.
Add --cfg job to print the search's config without running it.
"""

import sys
from typing import Any

from fsl.app import cli, jobs
from fsl.app.settings.grids import as_words
from fsl.app.settings.groups import GROUPS
from fsl.app.settings.tune import TuneKeys, compose_search


def _job(overrides: dict[str, Any]) -> int:
    outcome = jobs.tune(overrides, show=True)
    print(f"\nChosen: {as_words(outcome['chosen'])}, with {outcome['accuracy']:.2f}% on validation classes.")
    print(*outcome["edges"], f"Written to {outcome['file']}. The table is in {outcome['out']}", sep="\n")
    print(f"Use it as method={outcome['method']}, or in a table as add={outcome['method']}, with {outcome['use']}")
    for line in outcome["problems"]:
        print(line, file=sys.stderr)
    return int(bool(outcome["problems"]))


if __name__ == "__main__":
    cli.main(_job, lambda overrides: compose_search(overrides).plan.table.model_dump(), __doc__, TuneKeys, GROUPS[:-1])
