"""Plain float64 NumPy versions of the rules, to test the kernels against."""

import numpy as np

METRICS = ["euclidean", "cosine", "dot", "manhattan", "chebyshev", "minkowski", "tanimoto"]


def distances(X, W, metric="euclidean", p=3, scale=1):
    X, W = np.asarray(X, float)[:, None], np.asarray(W, float)[None]
    X, W = np.nan_to_num(X), W * ~np.isnan(X)  # a missing feature counts for nothing
    gaps = np.abs(X - W) / scale
    if metric in ("euclidean", "manhattan", "chebyshev", "minkowski"):
        order = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf, "minkowski": p}[metric]
        return np.linalg.norm(gaps, order, axis=2)
    X, W = X / scale, W / scale
    dots, xx, ww = (X * W).sum(2), (X * X).sum(2), (W * W).sum(2)
    if metric == "cosine":
        return 1 - dots / np.maximum(np.sqrt(xx * ww), 1e-300)
    return -dots if metric == "dot" else 1 - dots / (xx + ww - dots)


def gaussian(distance, radius):
    return np.exp(-(distance**2) / (2 * radius**2))


def online_map(X, W, lattice_distances, radii, rates, h=gaussian, **metric):
    W = np.array(W, float)
    for x, radius, rate in zip(X, radii, rates, strict=True):
        winner = distances([x], W, **metric)[0].argmin()
        W += rate * h(lattice_distances[winner], radius)[:, None] * np.nan_to_num(x - W)
        if metric.get("metric") == "dot":
            W /= np.linalg.norm(W / metric.get("scale", 1), axis=1, keepdims=True)
    return W


def batch_map(X, W, lattice_distances, radii, h=gaussian, weights=1, **metric):
    W = np.array(W, float)
    for radius in radii:
        shares = h(lattice_distances[:, distances(X, W, **metric).argmin(1)], radius) * weights
        masses = shares @ ~np.isnan(X)
        W = np.divide(shares @ np.nan_to_num(X), masses, out=W, where=masses > 1e-100)
    return W


def sheet(rng, n, d, latent=2, noise=0.01):
    """Points near a curved surface, on which pruning has something to use."""
    hidden = rng.uniform(-1, 1, (n, latent))
    mixing = np.random.default_rng(d).normal(size=(latent, d))
    return np.sin(hidden @ mixing) + noise * rng.normal(size=(n, d))
