"""Train one method, choose its checkpoint on validation classes, and score it on test classes.

  python -m fsl.run method=smile data=cora70 task.train_tasks=5 seed=0 out=runs/a
  python -m fsl.run method=smile data=cora70 test_data=clothing20
  python -m fsl.run +exp=trpn_mini task.shot=5
  python -m fsl.run checkpoint=runs/a train=false task.queries=dirichlet

Settings are key=value. Add --cfg job to print every key that a command has, without running it.
The same command with the same out= resumes.
"""

from typing import Any

from fsl.app import cli, jobs
from fsl.app.reports.summary import run_summary
from fsl.app.runs.start import is_first_process
from fsl.app.settings.groups import GROUPS
from fsl.app.settings.schema import RunConfig


def _job(overrides: dict[str, Any]) -> int:
    results = jobs.run(overrides)
    if results["hardware"]["processes"] == 1 or is_first_process():
        print(run_summary(results))
    return 0


if __name__ == "__main__":
    cli.main(_job, lambda overrides: jobs.configure(overrides)[0].plain(), __doc__, RunConfig, GROUPS[:-1])
