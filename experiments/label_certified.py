"""Measure how often certified predictions reach the requested precision, and how many are accepted.

  python -m experiments.label_certified

It makes 10 fits with 5 labels a class, draws 20 random samples for each, and prints Markdown. The labeller's settings
were chosen on seeds from 100 up, and this uses seeds 0 to 9.
"""

from collections.abc import Sequence

import numpy as np

from experiments.label_sets import SETS, TABLES, Labelled

FITS, SAMPLES, SIZE, PRECISIONS = 10, 20, 200, (0.9, 0.95)


def outcomes(data: Labelled, seeds: Sequence[int]) -> dict[float, np.ndarray]:
    """Return four mean percentages for each precision.

    They are: the precision holds, anything is accepted, the items accepted, and the most that any threshold could
    accept.
    """
    figures: dict[float, list[list[float]]] = {precision: [] for precision in PRECISIONS}
    for seed in seeds:
        labeller, rng = data.fit(known := data.draw(5, seed)), np.random.default_rng([seed, 1])
        right, confidence = labeller.transduction_ == data.truth, labeller.label_distributions_.max(axis=1)
        for _ in range(SAMPLES):
            sample, rest = np.split(rng.permutation(np.flatnonzero(~known)), [SIZE])
            counts = np.arange(1, len(rest) + 1)
            running = right[rest[(-confidence[rest]).argsort(kind="stable")]].cumsum() / counts
            for precision in PRECISIONS:
                accepted = labeller.certify_fitted(sample, data.truth[sample], precision).accepted_[rest]
                holds = right[rest][accepted].sum() >= precision * accepted.sum()
                most = counts[running >= precision].max(initial=0) / len(rest)
                figures[precision].append([holds, accepted.any(), accepted.mean(), most])
    return {precision: 100 * np.mean(each, axis=0) for precision, each in figures.items()}


def main() -> None:
    print("| Data | Precision | Samples in which it holds | Samples that accept any | Items accepted ", end="")
    print("| Accepted by the best possible threshold |\n| --- |" + " ---: |" * 5)
    for name in ("banking77", "citeseer", "heart"):
        for precision, figures in outcomes((SETS | TABLES)[name](), range(FITS)).items():
            print(f"| {name} | {precision} | {' | '.join(f'{figure:.1f}%' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
