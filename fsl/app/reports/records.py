"""The rows of table.csv and comparisons.csv. Scores are in percent, as the papers' are."""

from collections.abc import Iterator, Sequence
from typing import Any

from fsl.app.reports.layout import NOT_RUN
from fsl.app.reports.scores import METRICS, Aggregate
from fsl.app.settings.grids import as_words
from fsl.app.settings.table import Plan


def _percent(value: float | None) -> float | None:
    return None if value is None else round(100 * value, 2)


def _p(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")


def _place(aggregate: Aggregate, protocol: str) -> dict[str, Any]:
    column = {key.removeprefix("task."): value for key, value in aggregate.column.settings}
    return {"data": aggregate.dataset, "method": aggregate.row, **column, "queries": protocol}


def scores(plan: Plan, aggregates: Sequence[Aggregate]) -> Iterator[dict[str, Any]]:
    """Yield a row of table.csv for each aggregate and query protocol."""
    points = {(cell.row, cell.column): cell.point for cell in plan.cells}
    for aggregate in aggregates:
        for protocol in aggregate.protocols or [""]:
            main = protocol == (aggregate.protocols or [""])[0]
            pooled = {metric: aggregate.pooled(protocol, metric) if protocol else None for metric in METRICS}
            record = _place(aggregate, protocol) | {"status": NOT_RUN if aggregate.problem else "measured"}
            for metric, score in pooled.items():
                record[metric] = score and _percent(score.mean)
                record[f"{metric}_ci95"] = score and _percent(score.ci95)
            record |= {f"published_{metric}": aggregate.published.get(metric) if main else None for metric in METRICS}
            seeds = aggregate.by_seed(protocol)
            record |= {
                "accuracy_by_seed": " ".join(f"{100 * each['accuracy']:.2f}" for each in seeds),
                "steps_by_seed": " ".join(str(run["steps"]) for run in aggregate.runs),
                "best_step_by_seed": " ".join(str(run["best_step"]) for run in aggregate.runs),
                "episodes": sum(each["episodes"] for each in seeds),
                "transductive": any(run["transductive"] for run in aggregate.runs),
                "reason": aggregate.problem,
                "seeds": len(seeds),
            }
            for metric, score in pooled.items():
                record[f"{metric}_sd_seeds"] = score and _percent(score.sd_seeds)
                record[f"{metric}_ci95_episodes"] = score and _percent(score.ci95_episodes)
            if plan.table.grid:
                yield record | {"grid_settings": as_words(points[aggregate.row, aggregate.column])}
                continue
            tests = aggregate.tests(protocol)
            record |= {"rank": aggregate.ranks.get(protocol), "better_than": " ".join(aggregate.better_than(protocol))}
            yield record | {f"p_vs_{row}": _p(tests[row].p_corrected) if row in tests else None for row in plan.titles}


def comparisons(aggregates: Sequence[Aggregate]) -> Iterator[dict[str, Any]]:
    """Yield a row of comparisons.csv for each aggregate, metric and row that it is compared with."""
    for aggregate in aggregates:
        for metric, against in aggregate.against.items():
            for row, test in against.items():
                record = _place(aggregate, aggregate.protocols[0]) | {"against": row, "metric": metric}
                record |= {"lead": _percent(test.lead), "p_episodes": _p(test.p_episodes), "p_seeds": _p(test.p_seeds)}
                yield record | {"p_corrected": _p(test.p_corrected), "better": test.is_win}
