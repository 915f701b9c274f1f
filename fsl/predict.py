"""Label the rows of a table, the nodes of a graph or the photos in a folder, from a few labelled examples.

  python -m fsl.predict data=table data.path=tickets.csv out=labels.csv
  python -m fsl.predict data=graph data.path=my_graph out=labels.csv report=labels.html
  python -m fsl.predict data=images data.path=examples input=unsorted labels=corrections.csv save=mine.fsl
  python -m fsl.predict labeller=mine.fsl input=tomorrow

The predictions go to labels.csv, unless out= names another file.
python -m fsl.examples writes sample data to try it on. Add --cfg job to print the settings.
"""

from typing import Any

from fsl.app import cli, jobs
from fsl.app.reports.predictions import prediction_summary
from fsl.app.settings.predict import PredictConfig, shown


def _job(overrides: dict[str, Any]) -> int:
    overrides = {"out": "labels.csv", **overrides}
    outcome = jobs.predict(overrides)
    print(prediction_summary(outcome))
    for key in ("out", "report", "suggest", "save", "audit"):
        if key in outcome["written"]:
            print(f"Wrote {overrides[key]}")
    return 0


if __name__ == "__main__":
    cli.main(_job, lambda overrides: shown(jobs.configure_predict(overrides)[0]), __doc__, PredictConfig)
