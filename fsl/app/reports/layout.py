"""Lay out a table's text and notes, independently of the output format."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from statistics import mean
from string import ascii_lowercase
from typing import Any, NamedTuple

from fsl.app.published import other_sources, unimplemented
from fsl.app.reports.encoders import encoder_notes
from fsl.app.reports.scores import METRICS, VALIDATION, Aggregate, departures
from fsl.app.reports.summary import run_scores, run_title
from fsl.app.results import Results
from fsl.app.settings.table import Plan

NOT_RUN = "not run"
BETTER = "better than"


class Entry(NamedTuple):
    text: str
    mark: str | None = None  # "best" or "second"


class Block(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[Entry]]
    groups: Sequence[str] = ()  # for each heading, the column label that it starts with

    def heads(self) -> list[tuple[str, str]]:
        """Split each heading into its group and its own name."""
        groups = self.groups or [""] * len(self.header)
        return [(group, name.removeprefix(group).strip()) for group, name in zip(groups, self.header, strict=True)]


class TextTable(NamedTuple):
    title: str
    blocks: list[Block]  # one for each data set and query protocol
    notes: list[str]


def lay_out(plan: Plan, aggregates: Sequence[Aggregate]) -> TextTable:
    blocks = []
    for dataset in plan.table.datasets:
        here = [aggregate for aggregate in aggregates if aggregate.dataset == dataset]
        protocols = list(dict.fromkeys(protocol for aggregate in here for protocol in aggregate.protocols)) or [""]
        for protocol in protocols:
            title = dataset.replace(":", " → ")
            if protocol == VALIDATION:
                title += ", validation classes"
            elif protocol and (protocol != "balanced" or len(protocols) > 1):
                title += f", {protocol} queries"
            blocks.append(_block(plan, here, title, protocol, main=protocol == protocols[0]))
        if any(each.published for each in here) and (cited := unimplemented(plan.table.published, dataset)):
            blocks.append(_cited_block(dataset, cited))
    return TextTable(plan.table.title, blocks, list(_notes(plan, aggregates)))


def _cited_block(dataset: str, cited: Mapping[tuple[str, str], Mapping[str, str]]) -> Block:
    shots = sorted({shot for figures in cited.values() for shot in figures}, key=int)
    rows = [[title, *(figures.get(shot, "") for shot in shots), source] for (title, source), figures in cited.items()]
    header = ["Method", *(f"{shot}-shot Acc" for shot in shots), "Source"]
    return Block(f"{dataset}, 5-way, published and not measured here", header, [[*map(Entry, row)] for row in rows])


def _letters(plan: Plan, aggregates: Sequence[Aggregate]) -> dict[str, str]:
    """Give each row a letter for the "better than" column. There are none unless the tests had several seeds."""
    tests = (test for each in aggregates for test in each.against.get("accuracy", {}).values())
    if all(test.p_corrected is None for test in tests):
        return {}
    return {row: ascii_lowercase[i % 26] * (1 + i // 26) for i, row in enumerate(plan.titles)}


def _spans(letters: Mapping[str, str], rows: Sequence[str]) -> str:
    """Abbreviate the rows' letters, as in a–d,f,g."""
    runs = ([letters[row] for row in run] for among, run in groupby(letters, rows.__contains__) if among)
    return ",".join(f"{run[0]}–{run[-1]}" if len(run) > 2 else ",".join(run) for run in runs) or "none"


def _block(plan: Plan, aggregates: Sequence[Aggregate], title: str, protocol: str, *, main: bool) -> Block:
    at = {(aggregate.row, aggregate.column): aggregate for aggregate in aggregates}
    cited = {aggregate.column for aggregate in aggregates if aggregate.published and main}
    letters = _letters(plan, [aggregate for aggregate in aggregates if aggregate.tests(protocol)])
    names = {
        column: ["Acc", *[BETTER] * bool(letters), "F1", *["published"] * (column in cited)] for column in plan.columns
    }
    ranked = any(aggregate.ranks for aggregate in aggregates)
    header = [("", "Method"), *((column.label, name) for column in plan.columns for name in names[column])]
    header += [("", "Rank" if len(plan.columns) == 1 else "Mean rank")] * ranked

    rows = []
    for row, name in plan.titles.items():
        mine = [at[row, column] for column in plan.columns if (row, column) in at]
        if not main and not any(protocol in aggregate.protocols for aggregate in mine):
            continue
        transductive = any(run["transductive"] for aggregate in mine for run in aggregate.runs)
        entries = [Entry((f"({letters[row]}) " if letters else "") + name + " †" * transductive)]
        for column in plan.columns:
            found = _entries(at[row, column], protocol, letters) if (row, column) in at else {}
            entries += [found.get(name, Entry("")) for name in names[column]]
        ranks = [aggregate.ranks.get(protocol, 0) for aggregate in mine]
        entries += [Entry(f"{mean(ranks):.{int(len(ranks) > 1)}f}" if all(ranks) else "")] * ranked
        rows.append(entries)
    return Block(title, [" ".join(filter(None, each)) for each in header], rows, [group for group, _ in header])


def _entries(aggregate: Aggregate, protocol: str, letters: Mapping[str, str]) -> dict[str, Entry]:
    """Return one row's entries in one column, by heading."""
    entries = {name: _score(aggregate, protocol, metric) for name, metric in zip(("Acc", "F1"), METRICS, strict=True)}
    entries["published"] = Entry(" / ".join(f"{value:.2f}" for value in aggregate.published.values()))
    if letters and aggregate.tests(protocol):
        entries[BETTER] = Entry(_spans(letters, aggregate.better_than(protocol)))
    return entries


def _score(aggregate: Aggregate, protocol: str, metric: str) -> Entry:
    if protocol not in aggregate.protocols:
        return Entry("to come" if aggregate.waiting else NOT_RUN)
    score, text = aggregate.pooled(protocol, metric), ""
    if metric == "accuracy":
        seeds = len(aggregate.runs)
        text = " ‡" * aggregate.unfinished + f" ({seeds} of {seeds + aggregate.waiting} seeds)" * bool(
            aggregate.waiting
        )
    return Entry(f"{100 * score.mean:.2f} ± {100 * score.ci95:.2f}{text}", aggregate.marks.get((protocol, metric)))


def interval_note(seeds: int, episodes: str) -> str:
    if seeds == 1:
        return (
            f"Scores are in percent, from one seed. The 95% interval covers its {episodes} episodes alone, and "
            "another seed can differ by far more."
        )
    return (
        f"Scores are in percent, with the 95% interval across {seeds} seeds of {episodes} episodes: Student's t on "
        "the seeds' means, or the interval over episodes if that is wider."
    )


def _notes(plan: Plan, aggregates: Sequence[Aggregate]) -> Iterator[str]:
    table, runs = plan.table, [run for aggregate in aggregates for run in aggregate.runs]
    if table.note:
        yield table.note
    if runs:
        task, split = runs[0]["config"]["task"], "test" if runs[0]["test"] else "val"
        shots = "" if table.shots else f" {task['shot']}-shot"
        hardware = sorted(
            {f"{run['hardware']['device']}, {run['hardware']['threads']} thread(s) per run" for run in runs}
        )
        yield (
            f"Measured: {task['way']}-way{shots}, {task['way'] * task['query']} queries per episode, "
            f"budget={table.budget}, on {'; '.join(hardware)}. "
        ) + interval_note(table.seeds, f"{runs[0][split]['episodes']:,}")
    if changed := [
        f"{key}={'null' if value is None else value}" for key, value in table.settings.items() if _worth_stating(key)
    ]:
        yield f"Every run uses {' '.join(changed)}."
    yield from encoder_notes(plan.titles, aggregates)
    if any(len(keys) > 1 for keys in table.grid.values()):
        yield "A row with several keys runs through all their combinations, with the last key changing fastest."
    yield from _legend(plan, aggregates)
    if any(aggregate.published for aggregate in aggregates):
        yield "The published columns are the paper's own figures (Acc / F1, or Acc alone), not measured here."
        sources = other_sources(table.published)
        if named := [f"{title}: {sources[row]}" for row, title in plan.titles.items() if row in sources]:
            yield f"These published figures come from other sources. {'; '.join(named)}."
    elif table.published and (keys := departures(table)):
        yield f"No published figure is shown, because changing {', '.join(keys)} makes the results not comparable."
    if any(run["transductive"] for run in runs):
        yield "† Transductive: the prediction for a query depends on the other queries."
    if any(aggregate.unfinished for aggregate in aggregates):
        yield "‡ In at least one seed the last step was the best, so a longer schedule may do better."
    yield from (f"Not run: {line}" for line in failures(aggregates))


def _legend(plan: Plan, aggregates: Sequence[Aggregate]) -> Iterator[str]:
    if any(aggregate.marks for aggregate in aggregates):
        aside = ", ".join(title for row, title in plan.titles.items() if row not in plan.rivals)
        yield (
            f"Bold is the highest mean and underlined the second highest{f', excluding {aside}' if aside else ''}. "
            "These marks are not significance tests. Ranks are by accuracy, among all the rows."
        )
    if _letters(plan, aggregates):
        yield (
            "Better than: the letters of the rows that this row beats in accuracy on the same episodes. Two-sided "
            "paired t-tests over the seeds and over the episodes must both be significant at 5%, after the "
            "Benjamini–Hochberg correction for all pairs of rows in the column."
        )
    elif any(aggregate.against.get("accuracy") for aggregate in aggregates):
        yield "Better than: no row is marked, because one seed is not enough for the test. Set seeds=3 or more."


def _worth_stating(key: str) -> bool:
    # The control ignores `encoder`, so `encoder_notes` states it row by row.
    return key != "encoder" and not key.startswith(
        ("logger", "report", "wandb.", "threads", "config_dir", "data.files.")
    )


def failures(aggregates: Sequence[Aggregate]) -> list[str]:
    """Return one line for each distinct reason that runs failed, with the rows and data sets that it affected."""
    lines = []
    for problem in dict.fromkeys(aggregate.problem for aggregate in aggregates if aggregate.problem):
        hit = [aggregate for aggregate in aggregates if aggregate.problem == problem]
        datasets, rows = (
            list(dict.fromkeys(getattr(aggregate, key) for aggregate in hit)) for key in ("dataset", "row")
        )
        whole = len(hit) == sum(aggregate.dataset in datasets for aggregate in aggregates)
        lines.append(f"{'' if whole else ', '.join(rows) + ' on '}{', '.join(datasets)}. {problem}")
    return lines


def run_table(results: Results) -> TextTable:
    header, *rows = run_scores(results)
    hardware, seconds = results["hardware"], sum(results["seconds"].values())
    note = (
        f"Measured with seed {results['seed']} and budget={results['config']['budget']}: {results['steps']:,} steps, "
        f"in {seconds:,.0f} seconds on {hardware['device']}. Each score has its 95% interval over the episodes."
    )
    return TextTable(run_title(results), [Block("", header, [[Entry(text) for text in row] for row in rows])], [note])


def listing(title: str, records: Sequence[dict[str, Any]], notes: Sequence[str]) -> TextTable:
    """Lay out records as a plain table, one per row."""
    keys = [key for key in records[0] if key != "reason"]

    def text(record: dict[str, Any], key: str) -> str:
        if record[key] is None:
            return "" if key.startswith("published") else NOT_RUN
        return str(record[key])

    rows = [[Entry(text(record, key)) for key in keys] for record in records]
    return TextTable(
        title, [Block("", [key.replace("_", " ") for key in keys], rows)], [note for note in notes if note]
    )
