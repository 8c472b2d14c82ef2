"""Fixed-weight competition beside NumPy, and the Hamming net beside faiss."""

from functools import partial

import numpy as np

import neurocomp as nc
from benchmarks.measure import best_time, print_header, print_row

BUDGET = 0.1


def numpy_k_winners(fields: np.ndarray, k: int) -> np.ndarray:
    out = np.zeros(fields.shape)
    best = fields.argmax(axis=1)[:, None] if k == 1 else np.argpartition(fields, -k)[:, -k:]
    np.put_along_axis(out, best, 1, axis=1)
    return out


def numpy_maxnet(fields: np.ndarray) -> np.ndarray:
    """Fields that have settled drop out of the batch."""
    out, inhibition = np.empty_like(fields), 0.5 / fields.shape[1]
    a, rows = fields.copy(), np.arange(len(fields))
    while len(a):
        loss = inhibition * a.sum(axis=1, keepdims=True)
        a *= 1 + inhibition
        np.maximum(np.subtract(a, loss, out=a), 0, out=a)
        if (done := np.count_nonzero(a, axis=1) <= 1).any():
            out[rows[done]], a, rows = a[done], a[~done], rows[~done]
    return out


def numpy_hat(inputs: np.ndarray, near: int, far: int, up: float, down: float) -> np.ndarray:
    """Banded matrix products on a short side, running means on a long one."""
    from scipy.ndimage import uniform_filter

    side, n_axes, state = inputs.shape[-1], inputs.ndim - 1, np.zeros_like(inputs)
    if side <= 500:
        apart = np.abs(np.subtract.outer(np.arange(side), np.arange(side)))
        inner, outer = (
            (up + down) ** (1 / n_axes) * (apart <= near),
            down ** (1 / n_axes) * (apart <= far),
        )
        kernel = inner - outer

    def disc(radius: int) -> np.ndarray:
        width = 2 * radius + 1
        return uniform_filter(state, (1,) + (width,) * n_axes, mode="constant") * width**n_axes

    for _ in range(15):
        if side > 500:
            state = (up + down) * disc(near) - down * disc(far)
        else:
            state = state @ kernel if n_axes == 1 else inner @ state @ inner - outer @ state @ outer
        state += inputs
        np.clip(state, 0, 10, out=state)
    return state


def our_hat(inputs: np.ndarray, near: int, far: int, up: float, down: float) -> np.ndarray:
    options = {"sustained": True, "ceiling": 10, "lattice": inputs.shape[1:]}
    return nc.competition.mexican_hat(inputs, (near, far), up, down, **options)


def numpy_sharing(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    a = np.repeat(inputs.sum(axis=1, keepdims=True) / len(weights), len(weights), axis=1)
    for _ in range(500):
        a *= 0.9 + 0.1 * ((inputs / (a @ weights)) @ weights.T)
    return a


def compare_competition() -> None:
    draw, ours = np.random.default_rng(0).random, nc.competition
    print_header("Competition, ms", "Job", "Fields x units", "neurocomp", "NumPy", "Ratio")

    def race(job: str, mine, theirs, *arguments) -> None:
        (own, found), (other, expected) = (
            best_time(partial(each, *arguments), BUDGET) for each in (mine, theirs)
        )
        np.testing.assert_allclose(found, expected, atol=1e-6)
        print_row(job, " x ".join(map(str, found.shape)), 1e3 * own, 1e3 * other, other / own)

    for shape, k in [((1, 100), 5), ((10_000, 100), 1), ((10_000, 100), 5), ((500, 2000), 200)]:
        race(f"k_winners, k = {k}", ours.k_winners, numpy_k_winners, draw(shape), k)
    for shape in [(1, 10), (1, 1000), (1000, 100)]:
        race("maxnet", lambda x: ours.maxnet(x).activations, numpy_maxnet, draw(shape))
    for shape in [(1, 50), (2000, 50), (1, 100_000)]:
        race("mexican_hat", our_hat, numpy_hat, draw(shape), 5, 15, 0.1, 0.05)
    for shape in [(1, 30, 30), (200, 30, 30), (1, 600, 600)]:
        race("mexican_hat", our_hat, numpy_hat, draw(shape), 3, 9, 0.025, 0.005)
    for n, m, d in [(1, 10, 20), (1000, 10, 20), (64, 200, 200)]:
        job = f"share_resources, {d} inputs"
        race(job, ours.share_resources, numpy_sharing, draw((n, d)), draw((m, d)))


def compare_hamming() -> None:
    import faiss

    rng = np.random.default_rng(0)
    columns = "neurocomp", "faiss", "faiss, rows already packed", "Ratio"
    print_header("Hamming net, ms", "Rows x patterns x bits", *columns)
    for n, m, d in [(1, 100, 64), (10_000, 1000, 64), (2000, 20_000, 256), (1000, 10_000, 784)]:
        stored, rows = (rng.integers(0, 2, (count, d), np.uint8) for count in (m, n))
        net, index = nc.HammingNet().fit(stored), faiss.IndexBinaryFlat(d)
        index.add(np.packbits(stored, axis=1))
        own, found = best_time(partial(net.match, rows), BUDGET)
        other = best_time(lambda: index.search(np.packbits(rows, axis=1), 1), BUDGET)[0]  # noqa: B023
        bare, (distances, _) = best_time(
            partial(index.search, np.packbits(rows, axis=1), 1), BUDGET
        )
        np.testing.assert_array_equal(d - found.agreement, distances[:, 0])
        print_row(f"{n} x {m} x {d}", 1e3 * own, 1e3 * other, 1e3 * bare, other / own)


def main() -> None:
    compare_competition()
    compare_hamming()


if __name__ == "__main__":
    main()
