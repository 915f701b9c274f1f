"""The summary that is printed at the end of a run."""

from fsl.app.results import Results


def run_title(results: Results) -> str:
    task, data = results["config"]["task"], " -> ".join(dict.fromkeys([results["data"], results["test_data"]]))
    return (
        f"{results['method']} on {data}, {task['way']}-way {task['shot']}-shot, weights of step {results['best_step']}"
    )


def run_scores(results: Results) -> list[list[str]]:
    """Return a header, a row for validation, and a row for each test protocol."""
    rows = [["", "episodes", "accuracy %", "macro-F1 %"]]
    tests = {f"test, {protocol}": scores for protocol, scores in results["protocols"].items()}
    for name, scores in {"validation": results["val"], **tests}.items():
        if scores:
            cells = (f"{100 * scores[key]:.2f} ± {100 * scores[f'{key}_ci95']:.2f}" for key in ("accuracy", "macro_f1"))
            rows.append([name, str(scores["episodes"]), *cells])
    return rows


def run_summary(results: Results) -> str:
    lines = ["{:<19}{:>9}{:>17}{:>17}".format(*row) for row in run_scores(results)]
    return "\n".join([run_title(results), *lines, f"Results are in {results['out']}"])
