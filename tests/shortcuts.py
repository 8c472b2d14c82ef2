"""Searches an index directly, so that a test can choose the shortcuts."""

import numpy as np
from numpy.testing import assert_array_equal

from neurocomp._ext import kernels


def search(index, X, k):
    """The nearest units and their distances, which must not depend on asking for both."""
    units, bare = np.empty((2, len(X), k), np.intp)
    found = np.empty((len(X), k))
    for answers, n_threads in [((units, found), 1), ((bare, None), 2)]:
        lookup = kernels(X.dtype).Lookup(index, X, *answers, 1000)
        lookup.run(n_threads)
        assert lookup.outcome()[0] == 0
    assert_array_equal(bare, units)
    return units, found
