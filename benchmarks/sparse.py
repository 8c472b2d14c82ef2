"""A map of the Reuters R8 term matrix, beside sparse-som."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_som import BSom, Som, cooling, topology

import neurocomp as nc
from benchmarks.measure import best_time, print_header, print_row
from benchmarks.workloads import reference_file

SHAPE, RADIUS, RATES, N_EPOCHS, N_STEPS = (20, 20), (5, 1), (0.5, 0.01), 10, 20_000


def main() -> None:
    if not (path := reference_file("text/r8-train-all-terms.txt")):
        return
    texts = [line.partition("\t")[2] for line in path.read_text().splitlines()]
    X = TfidfVectorizer(dtype=np.float32).fit_transform(texts)
    X.sort_indices()
    start = X[np.random.default_rng(0).choice(X.shape[0], np.prod(SHAPE), replace=False)].toarray()
    radii = {"r0": RADIUS[0], "rN": RADIUS[1], "std": 1}

    def ours(**options):
        return nc.SOM(SHAPE, "rectangular", init=start, radius=RADIUS, **options).fit(X)

    def theirs(kind, length, **options):
        som = kind(*SHAPE, X.shape[1], topology.RECT)
        som.codebook = start.reshape(*SHAPE, -1).astype(som.codebook.dtype)
        som.train(X, length, **radii, **options)
        return som

    decay = cooling.EXPONENTIAL
    jobs = {
        f"batch, {N_EPOCHS} epochs": (
            lambda: ours(n_epochs=N_EPOCHS),
            lambda: theirs(BSom, N_EPOCHS, cool=decay),
        ),
        f"online, {N_STEPS:,} steps": (
            lambda: ours(algorithm="online", n_steps=N_STEPS, learning_rate=RATES),
            lambda: theirs(Som, N_STEPS, a0=RATES[0], aN=RATES[1], rcool=decay, acool=decay),
        ),
    }
    title = f"{X.shape[0]:,} x {X.shape[1]:,} with {X.nnz:,} values, on 20x20, ms"
    print_header(title, "Job", "neurocomp", "sparse-som", "Ratio", "Error ratio")
    for job, (first, second) in jobs.items():
        (time, som), (other_time, other) = best_time(first), best_time(second)
        book = nc.Codebook(other.codebook.reshape(len(start), -1))
        quality = som.quantization_error(X) / book.nearest(X)[1].mean()
        print_row(job, 1e3 * time, 1e3 * other_time, other_time / time, quality)
    time, other_time = best_time(lambda: som.predict(X))[0], best_time(lambda: other.bmus(X))[0]
    print_row("lookup", 1e3 * time, 1e3 * other_time, other_time / time, "")


if __name__ == "__main__":
    main()
