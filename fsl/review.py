"""Label and correct photos, rows or nodes on a local page, while the labeller learns from each answer.

  python -m fsl.review data=images data.path=examples input=unsorted labels=corrections.csv
  python -m fsl.review data=images input=unsorted
  python -m fsl.review data=table data.path=tickets.csv
  python -m fsl.review data=graph data.path=my_graph
  python -m fsl.review data=table data.path=tickets.csv multilabel=true
  python -m fsl.review data=table data.path=tickets.csv audit=audit.csv precision=0.95

It accepts fsl.predict's keys for reading the data and fitting, as well as the keys below.
python -m fsl.examples writes sample data to try it on. Add --cfg job to print the settings.
"""

from typing import Any

from fsl.app import cli
from fsl.app.review.settings import ReviewConfig, compose_review
from fsl.app.settings.predict import shown
from fsl.app.settings.terms import KEYS
from fsl.errors import using_terms


@using_terms(KEYS)
def _job(overrides: dict[str, Any]) -> int:
    config = compose_review(overrides)
    from fsl.app.review.job import serve

    serve(config)
    return 0


def _show(overrides: dict[str, Any]) -> dict[str, Any]:
    config = compose_review(overrides)
    unread = ("out", "report", "save", "suggest", "suggest_count", "labeller")
    keys = {key: value for key, value in shown(config.predict).items() if key not in unread}
    return config.model_dump() | keys


if __name__ == "__main__":
    cli.main(_job, _show, __doc__, ReviewConfig)
