"""The words that set a group of documents apart."""

from typing import Any

import numpy as np

from neurocomp.analysis.units import exemplars
from neurocomp.core.checks import Array


def keywords(groups: Array, n_groups: int, weights: Any, words: Array, k: int) -> list[list[str]]:
    """For each group, up to `k` words whose mean weight is furthest above that in all documents.

    `weights` is sparse, (n_documents, n_words). A document in group -1 is left out.
    """
    from scipy import sparse

    rows = np.flatnonzero(groups >= 0)
    shares = 1 / np.bincount(groups[rows], minlength=n_groups)[groups[rows]]
    averaging = sparse.csr_array((shares, (groups[rows], rows)), (n_groups, len(groups)))
    means = (averaging @ weights).tocoo()
    # Just under the whole mean, so that a group that holds every document still has keywords.
    excess = means.data - 0.99 * np.asarray(weights.mean(axis=0)).ravel()[means.col]
    if not means.nnz:
        return [[] for _ in range(n_groups)]
    best = exemplars(np.where(excess > 0, means.row, -1), n_groups, -excess, k)
    return [words[means.col[cells[cells >= 0]]].tolist() for cells in best]
