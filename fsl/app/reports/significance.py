"""Confidence intervals and paired tests across seeds.

A seed determines the weights, the training pool and the episodes, so the seeds' means are the independent observations.
A few seeds can agree by chance. So an interval is never narrower, and a p-value never smaller, than the one computed
from the episodes.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

LEVEL = 0.05


class Estimate(NamedTuple):
    mean: float
    ci95: float  # the half-width
    ci95_episodes: float  # the half-width if all the seeds' episodes are pooled as one sample
    sd_seeds: float | None


class Paired(NamedTuple):
    """Scores by seed and episode. Two can be compared only if their `episodes` hashes are equal."""

    scores: np.ndarray
    episodes: Sequence[str]


class Comparison(NamedTuple):
    """A paired comparison of two rows, with two-sided p-values. With one seed, only `p_episodes` is set."""

    lead: float
    p_episodes: float
    p_seeds: float | None
    p_corrected: float | None

    @property
    def is_win(self) -> bool:
        return self.lead > 0 and self.p_corrected is not None and self.p_corrected < LEVEL


def interval(means: Sequence[float] | np.ndarray, at_least: float) -> float:
    """Return the half-width of Student's 95% interval over the seeds' means, or `at_least` if that is larger."""
    if (n := len(means)) < 2:
        return at_least
    return max(at_least, float(stdtrit(n - 1, 1 - LEVEL / 2) * np.std(means, ddof=1) / n**0.5))


def estimate(scores: Sequence[Mapping[str, Any]], metric: str) -> Estimate:
    """Pool the seeds, given each one's mean and interval."""
    n, means, widths = (np.array([each[key] for each in scores]) for key in ("episodes", metric, f"{metric}_ci95"))
    mean = float(n @ means / n.sum())
    squares = (widths / 1.96) ** 2 * n * (n - 1) + n * (means - mean) ** 2
    pooled = float(1.96 * np.sqrt(squares.sum() / max(n.sum() - 1, 1) / n.sum()))
    return Estimate(mean, interval(means, pooled), pooled, float(means.std(ddof=1)) if len(means) > 1 else None)


def _p_value(leads: np.ndarray) -> float:
    """A paired t-test. SciPy's gives NaN for identical rows, and warns if the difference is constant."""
    if len(leads) < 2 or abs(leads.mean()) < 1e-9:
        return 1.0
    error = max(leads.std(ddof=1), 1e-12) / len(leads) ** 0.5
    return float(2 * stdtr(len(leads) - 1, -abs(leads.mean()) / error))


def compare(rows: Mapping[str, Paired]) -> dict[str, dict[str, Comparison]]:
    """Compare every pair of rows, with the Benjamini–Hochberg correction over all the pairs."""
    from scipy.stats import false_discovery_control  # slow to import, so not at the top

    pairs = [(a, b) for a, b in combinations(rows, 2) if rows[a].episodes == rows[b].episodes]
    leads = [rows[a].scores - rows[b].scores for a, b in pairs]
    p = np.array([(_p_value(lead.ravel()), _p_value(lead.mean(axis=1))) for lead in leads]).reshape(-1, 2)
    corrected = np.atleast_1d(false_discovery_control(p.max(axis=1)))
    found: dict[str, dict[str, Comparison]] = {row: {} for row in rows}
    for (a, b), lead, (p_episodes, p_seeds), p_all in zip(pairs, leads, p.tolist(), corrected.tolist(), strict=True):
        several = len(lead) > 1
        found[a][b] = Comparison(float(lead.mean()), p_episodes, *((p_seeds, p_all) if several else (None, None)))
        found[b][a] = found[a][b]._replace(lead=-found[a][b].lead)
    return found
