"""The few lines that end a run."""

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
