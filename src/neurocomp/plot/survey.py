"""What the report says about a map and its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neurocomp import analysis
from neurocomp.analysis.quality import mean_over_rows
from neurocomp.analysis.space import coordinates, indexable, with_distances
from neurocomp.core.checks import Array
from neurocomp.core.codebook import Codebook
from neurocomp.core.rows import spread_out
from neurocomp.plot import common
from neurocomp.plot.cells import cluster_numbers

NEIGHBOURS = 5
SAMPLE_ROWS = 1000


@dataclass
class Finding:
    name: str
    figure: str
    verdict: str  # "good", "fair", "poor", or "" for a figure that is neither
    words: str


class Survey:
    """One search of the rows, and the figures that follow from it."""

    def __init__(self, som: Any, X: Any, clusters: Any) -> None:
        self.lattice, self.codebook = common.lattice_of(som), som.codebook_
        self.n_jobs, self.n_units = getattr(som, "n_jobs", None), self.lattice.n_units
        self.table, self.best_two, distances = common.look_up(som, _search, X)
        self.units, self.distances = self.best_two[:, 0], distances[:, 0]
        self.hits = analysis.hits(self.units, self.n_units)
        self.n_rows, self.n_placed = len(self.units), int(self.hits.sum())
        if not self.n_placed:
            raise ValueError("Every row of X is empty, so there is nothing to report.")
        if np.ndim(clusters) == 0:
            clusters = analysis.cluster(self.lattice, self.codebook, clusters, hits=self.hits)
        self.clusters = cluster_numbers(self.lattice, clusters)

    def liveliest(self, count: int) -> Array:
        """The `count` features that vary most across the map after scaling, in their own order."""
        spreads = coordinates(self.codebook, self.codebook.weights).std(axis=0)
        return np.sort(np.argsort(-spreads, kind="stable")[:count])

    def findings(self, labels: Any) -> list[Finding]:
        book, rows = self.codebook, self.table
        kept = analysis.explained_variance(book, rows, n_jobs=self.n_jobs)
        error = mean_over_rows(self.distances, self.units)
        scaled = "" if book.scale is None else ", after scaling"
        found = [
            _graded(
                "Variation kept",
                kept,
                (0.75, 0.5),
                f"of the variation between rows survives when each is replaced by its unit. A row "
                f"lies {error:.3g} from its unit on average{scaled} (the quantization error).",
                "More units or fewer features would keep more.",
            )
        ]
        if self.n_units > 1:
            torn = analysis.topographic_error(self.lattice, self.best_two)
            words = "of rows have their two best units side by side (a topographic error of "
            advice = "The map is folded: a larger final radius would smooth it."
            found.append(_graded("Order", 1 - torn, (0.9, 0.75), f"{words}{torn:.3f}).", advice))
        found += self._trust()
        pure = np.nan if labels is None else analysis.purity(self.units, self.n_units, labels)
        if not np.isnan(pure):
            words = "of labelled rows have their unit's most frequent label."
            if self.n_placed < 5 * np.count_nonzero(self.hits):
                words += " With so few rows in each unit, that comes easily."
            found.append(Finding("Purity", _percent(pure), "", words))
        used = np.count_nonzero(self.hits)
        words = f"of the units win a row: {used:,} of {self.n_units:,}. Empty units mark gaps."
        return [*found, Finding("Units in use", _percent(used / self.n_units), "", words)]

    def _trust(self) -> list[Finding]:
        placed = np.flatnonzero(self.units >= 0)
        if len(placed) <= 2 * NEIGHBOURS:
            return []
        rows = self.table[placed[spread_out(len(placed), SAMPLE_ROWS)]]
        trust, continuity = analysis.trustworthiness_and_continuity(
            self.lattice, self.codebook, rows, NEIGHBOURS, n_jobs=self.n_jobs
        )
        words = (
            "on whether rows that lie close on the map are truly alike, where chance scores 50%. "
            f"Whether like rows lie close (continuity) scores {_percent(continuity)}."
        )
        advice = "Read nearness on this map with care."
        return [_graded("Trustworthiness", trust, (0.9, 0.8), words, advice)]

    def cluster_traits(self, columns: Array) -> list[dict[str, Any]]:
        """Each cluster's size, and the features in which its units differ most from the rest."""
        weights = self.codebook.weights[:, columns].astype(np.float64)
        mean = np.average(weights, axis=0, weights=self.hits)
        spread = np.sqrt(np.average((weights - mean) ** 2, axis=0, weights=self.hits))
        # Features that hardly vary would otherwise stand out by their noise.
        scale = 1 if self.codebook.scale is None else self.codebook.scale[columns]
        yardstick = np.maximum(spread, 0.25 * (spread / scale).max() * scale)
        count = max(1, self.clusters.max() + 1)
        means = analysis.aggregate(self.clusters, count, weights, "mean", self.hits)
        scores = np.nan_to_num((means - mean) / np.where(yardstick > 0, yardstick, np.inf))
        return [
            {
                "rows": int(size),
                "share": _percent(size / self.n_placed),
                "traits": [
                    (int(f), "high" if score[f] > 0 else "low", _rounded(own[f], spread[f]))
                    for f in np.argsort(-np.abs(score), kind="stable")[:4]
                    if abs(score[f]) >= 0.5
                ],
            }
            for size, own, score in zip(
                analysis.hits(self.clusters, count, self.hits), means, scores, strict=True
            )
        ]


def _search(codebook: Codebook, X: Any, n_jobs: int | None = None) -> tuple[Any, Array, Array]:
    table = indexable(X)
    return table, *with_distances(codebook).nearest(table, min(2, codebook.n_units), n_jobs=n_jobs)


def _graded(
    name: str, share: float, least: tuple[float, float], words: str, advice: str
) -> Finding:
    verdict = "good" if share >= least[0] else "fair" if share >= least[1] else "poor"
    return Finding(
        name, _percent(share), verdict, f"{words} {advice}" if verdict == "poor" else words
    )


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def _rounded(value: float, spread: float) -> str:
    """Enough digits to tell values that are a part of `spread` apart."""
    decimals = 1 - int(np.floor(np.log10(spread)))
    return f"{value:,.{max(0, decimals)}f}" if -12 < decimals < 7 else f"{value:.4g}"
