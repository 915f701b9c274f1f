"""The few lines that end a run or a prediction."""

from collections.abc import Mapping
from typing import Any

from fsl.results import Results


def run_summary(results: Results) -> str:
    task = results["config"]["task"]
    data = " -> ".join(dict.fromkeys([results["data"], results["test_data"]]))
    lines = [
        f"{results['method']} on {data}, {task['way']}-way {task['shot']}-shot, weights of step {results['best_step']}",
        f"{'':<19}{'episodes':>9}{'accuracy %':>17}{'macro-F1 %':>17}",
    ]
    tests = results["protocols"]
    for name, scores in {"validation": results["val"], **{f"test, {p}": s for p, s in tests.items()}}.items():
        if scores:
            cells = (f"{100 * scores[key]:.2f} ± {100 * scores[f'{key}_ci95']:.2f}" for key in ("accuracy", "macro_f1"))
            lines.append(f"{name:<19}{scores['episodes']:>9}" + "".join(f"{cell:>17}" for cell in cells))
    return "\n".join([*lines, f"Results are in {results['out']}"])


def estimate_line(estimate: Mapping[str, Any] | None) -> str:
    if estimate is None:
        return "No accuracy estimate, and confidences are not calibrated: that needs a class with two examples."
    return (
        f"Estimated accuracy {estimate['accuracy']:.0%} "
        f"(95% interval {estimate['low']:.0%} to {estimate['high']:.0%}), "
        f"from holding out each of {estimate['held_out']} of your labels in turn."
    )


def prediction_summary(outcome: Mapping[str, Any]) -> str:
    lines = [f"{'predicted':>10}{'examples':>10}  class"]
    for name, count in outcome["counts"].items():
        shown = name if name.isprintable() else repr(name)  # Control characters would steer the terminal.
        lines.append(f"{count:>10,}{outcome['examples'][name]:>10,}  {shown}")
    return "\n".join([*lines, estimate_line(outcome["estimate"])])
