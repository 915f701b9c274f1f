"""The summary of a prediction job, for the terminal and the HTML report."""

from collections.abc import Iterable, Mapping
from typing import Any

NAMED = 8  # the maximum number of columns of one type, or of doubtful labels, that are listed
IGNORED = {
    "unused": "no information",
    "row numbers": "row numbers",
    "leaky": "your labelled rows are not typical of the others there",
}


def estimate_line(estimate: Mapping[str, Any] | None) -> str:
    if estimate is None:
        return (
            "No accuracy estimate, and confidences are not calibrated. Cross-validation needs a class with two "
            "examples, and examples of nearly every class that resemble the unlabelled items."
        )
    if "micro" in estimate:
        return (
            f"Estimated micro-F1 {estimate['micro']:.0%} and macro-F1 {estimate['macro']:.0%}, "
            f"from cross-validation on {estimate['held_out']} labelled items."
        )
    return (
        f"Estimated accuracy {estimate['accuracy']:.0%} "
        f"(95% interval {estimate['low']:.0%} to {estimate['high']:.0%}), "
        f"from cross-validation on {estimate['held_out']} of your labels."
    ) + " That is near chance: do not rely on these predictions. Label more, or add features." * estimate["near_chance"]


def class_scores(estimate: Mapping[str, Any] | None, name: str) -> list[str]:
    """Format a class's cross-validated recall and precision with their intervals. A missing one is ""."""
    each = (estimate and estimate["by_class"][name]) or {}
    if "f1" in each:
        return ["" if each[key] is None else f"{each[key]:.0%}" for key in ("recall", "precision")]
    triples = (("accuracy", "low", "high"), ("precision", "precision_low", "precision_high"))
    scores: Iterable[list[Any]] = ([each.get(key) for key in keys] for keys in triples)
    return ["" if None in score else "{:.0%} ({:.0%} to {:.0%})".format(*score) for score in scores]


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)  # The terminal would act on control characters.


def reading_lines(outcome: Mapping[str, Any]) -> list[str]:
    """Describe the type of each column, and the weight of each view."""
    kinds: dict[str, list[str]] = {}
    for name, kind in outcome.get("columns", {}).items():
        kinds.setdefault(kind, []).append(repr(name))
    listed = {
        kind: ", ".join(names[:NAMED]) + f" and {len(names) - NAMED} more" * (len(names) > NAMED)
        for kind, names in kinds.items()
    }
    read = [f"{names} as {kind}" for kind, names in listed.items() if kind not in IGNORED]
    ignored = [f"{names} ({IGNORED[kind]})" for kind, names in listed.items() if kind in IGNORED]
    views = sorted(outcome.get("views", {}).items(), key=lambda view: -view[1])
    weights = [f"{_printable(name)} {share:.0%}" for name, share in views if share >= 0.005]
    weights += ["the others 0%"] * (0 < len(weights) < len(views))
    lines = {
        "Columns read": "; ".join(read),
        "Columns ignored": "; ".join(ignored),
        "Weight of each view": ", ".join(weights),
    }
    return [f"{start}: {text}." for start, text in lines.items() if text]


def label_issue_lines(issues: list[dict[str, Any]]) -> list[str]:
    lines = [
        f"  {_printable(each['id'])} is labelled {_printable(each['label'])}, "
        f"but looks like {_printable(each['likelier'])} ({each['probability']:.0%})"
        for each in issues[:NAMED]
    ]
    more = [f"  and {len(issues) - NAMED:,} more, which report= lists"] * (len(issues) > NAMED)
    title = f"{len(issues):,} of your labels {'looks' if len(issues) == 1 else 'look'} doubtful:"
    return [title, *lines, *more] if issues else []


def certificate_lines(outcome: Mapping[str, Any]) -> list[str]:
    if not (found := outcome.get("certificate")):
        return []
    rows, wanted = outcome["predictions"], f"a precision of {100 * found['precision']:g}%"
    if found["more"]:
        return [
            f"No prediction is accepted: {wanted} needs at least {found['more']:,} more random items in the sample."
        ]
    if found["threshold"] is None:
        return [f"No prediction is accepted: the sample of {found['sample']:,} does not show {wanted} for any of them."]
    return [
        f"{sum(row['accepted'] for row in rows):,} of {len(rows):,} labels are accepted. They have {wanted} or more, "
        f"with 95% confidence, based on a sample of {found['sample']:,}."
    ]


def prediction_summary(outcome: Mapping[str, Any]) -> str:
    if not outcome["examples"]:
        return "There are too few labels to predict from. Label the suggested items, and pass that file as labels=."
    estimate, row = outcome["estimate"], "{:>10}{:>10}{:>21}{:>21}  {}".format
    lines = [*reading_lines(outcome), row("predicted", "examples", "recall", "precision", "class")]
    for name, count in outcome["counts"].items():
        lines.append(
            row(f"{count:,}", f"{outcome['examples'][name]:,}", *class_scores(estimate, name), _printable(name))
        )
    if outcome["rejected"]:
        lines.append(row(f"{outcome['rejected']:,}", "", "", "", "(none of these)"))
    if "labeller" in outcome:
        lines += [f"When it was fitted: {estimate_line(estimate)}"] if estimate else []
        return "\n".join(lines + certificate_lines(outcome))
    lines += [estimate_line(estimate), *certificate_lines(outcome), *label_issue_lines(outcome.get("doubtful", []))]
    if "views" in outcome:
        lines.append(
            "Each prediction also draws on the other unlabelled items. A saved labeller predicts each item alone."
        )
    return "\n".join(lines)
