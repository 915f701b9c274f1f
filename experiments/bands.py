"""Accuracy by confidence band, as a Markdown table."""

from itertools import pairwise

import numpy as np


def confidence_bands(confidence: np.ndarray, correct: np.ndarray) -> str:
    lines = [
        "| Confidence | Share of predictions, % | Mean confidence, % | Accuracy, % |",
        "| --- | ---: | ---: | ---: |",
    ]
    for low, high in pairwise([0, 0.5, 0.7, 0.9, 0.97, 1]):
        if (inside := (confidence > low) & (confidence <= high)).any():
            figures = (100 * each.mean() for each in (inside, confidence[inside], correct[inside]))
            lines.append(f"| {low} to {high} | {' | '.join(f'{figure:.1f}' for figure in figures)} |")
    return "\n".join(lines)
