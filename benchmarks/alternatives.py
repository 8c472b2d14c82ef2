"""What a user could run instead. Each trainer returns its weights, one unit a row."""

import contextlib
import io

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.workloads import Workload

RATES = 0.5, 0.01
N_EPOCHS = 10


def numpy_lookup(X: np.ndarray, W: np.ndarray) -> np.ndarray:
    scaled, norms = np.ascontiguousarray(-2 * W.T), np.einsum("ij,ij->i", W, W)
    step = max(16, (1 << 18) // len(W))  # 1 MB of scores
    winners = np.empty(len(X), np.intp)
    for start in range(0, len(X), step):
        scores = X[start : start + step] @ scaled
        scores += norms
        scores.argmin(axis=1, out=winners[start : start + step])
    return winners


def faiss_lookup(X: np.ndarray, W: np.ndarray) -> np.ndarray:
    import faiss

    return faiss.knn(X, W, 1)[1][:, 0]


LOOKUPS = {"NumPy": numpy_lookup, "faiss": faiss_lookup}


def stock_batch(work: Workload, lookup: str) -> np.ndarray:
    """A lookup, sums by a sparse product, and separable smoothing."""
    X, W, (rows, cols) = work.X, work.start(), work.shape
    ones, starts = np.ones(len(X), np.float32), np.arange(len(X) + 1)
    for sigma in np.geomspace(*work.radius, N_EPOCHS):
        winners = LOOKUPS[lookup](X, W)
        sums = csr_matrix((ones, winners, starts), (len(X), len(W))).T @ X
        sums = np.column_stack([sums, np.bincount(winners, minlength=len(W))])
        down, across = (
            np.exp(np.subtract.outer(np.arange(n), np.arange(n)) ** 2 / (-2 * sigma**2))
            for n in work.shape
        )
        sums = (across @ (down @ sums.reshape(rows, -1)).reshape(rows, cols, -1)).reshape(
            len(W), -1
        )
        moved = sums[:, -1] > 1e-100
        W[moved] = sums[moved, :-1] / sums[moved, -1:]
    return W


def fastersom(work: Workload) -> np.ndarray:
    from fastersom import SOM

    som = SOM(*work.shape, N_EPOCHS, *work.radius, init=work.start(), device="cpu").fit(work.X)
    return np.asarray(som.weights_).reshape(work.n_units, -1)


def somoclu(work: Workload) -> np.ndarray:
    from somoclu import Somoclu

    som = Somoclu(
        *work.shape[::-1], initialcodebook=work.start(), compactsupport=False, std_coeff=1
    )
    som.train(work.X, N_EPOCHS, *work.radius, "exponential")
    return som.codebook.reshape(work.n_units, -1)


def numbasom(work: Workload) -> np.ndarray:
    from numbasom import SOM

    with contextlib.redirect_stdout(io.StringIO()):
        return SOM(work.shape).train(work.X, work.n_steps).reshape(work.n_units, -1)


def sparse_som(work: Workload, X: csr_matrix) -> np.ndarray:
    from sparse_som import Som, cooling, topology

    som = Som(*work.shape, X.shape[1], topology.RECT)
    som.codebook = work.start().reshape(*work.shape, -1).astype(som.codebook.dtype)
    (r0, rN), (a0, aN), decay = work.radius, RATES, cooling.EXPONENTIAL
    som.train(X, work.n_steps, r0=r0, a0=a0, rN=rN, aN=aN, rcool=decay, acool=decay, std=1)
    return som.codebook.reshape(work.n_units, -1).copy()  # the memory is the map's


def minisom(work: Workload, n_steps: int) -> np.ndarray:
    from minisom import MiniSom

    som = MiniSom(*work.shape, work.X.shape[1], work.radius[0], RATES[0], random_seed=0)
    som.train(work.X, n_steps, random_order=True)
    return som.get_weights().reshape(work.n_units, -1)
