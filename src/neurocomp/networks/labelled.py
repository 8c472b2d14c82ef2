"""The base of the classifiers whose prototypes have fixed labels: where they start, and scores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.core import start
from neurocomp.core.checks import Array, as_table, check_choice, check_count, check_size
from neurocomp.core.codebook import Codebook
from neurocomp.core.metric import Metric, measure_scale
from neurocomp.core.rows import Rows, contiguous, spread_out
from neurocomp.networks.base import require
from neurocomp.networks.quantization import CompetitiveLearning
from neurocomp.networks.supervised import PrototypeClassifier, means_of, sums_by_unit

K_MEANS_EPOCHS = 10  # a start needs no more
JUDGED_ROWS = 10_000


class LabelledPrototypes(PrototypeClassifier):
    """The units are in the order of their classes. A subclass gives the rule that moves them."""

    n_prototypes: Any
    allocation: str
    init: Any
    scale: Any

    def _train(self, rows: Rows, labels: Array, weights: Array, metric: Metric) -> None:
        """Set `codebook_` and `history_`."""
        raise NotImplementedError

    def _learn(self, rows: Rows, answers: Array) -> None:
        labels = self._set_classes(answers)
        metric = Metric("euclidean", 2, measure_scale(self.scale, rows), rows.n_features)
        if isinstance(self.init, str):
            weights, self.unit_labels_ = self._drawn_start(rows, labels, metric)
        else:
            weights, self.unit_labels_ = self._given_start(rows.n_features)
        self._train(rows, labels, contiguous(weights, rows.dtype), metric)
        self._label_codebook()

    def _is_worse_than(self, other: Codebook, rows: Rows, labels: Array) -> bool:
        """Whether `codebook_` gets fewer rows right, by more than a standard error."""
        numbers = spread_out(len(rows), JUDGED_ROWS)
        sample, weights = rows.take(numbers), rows.weights_of(numbers)
        own, others = (
            self.unit_labels_[book.winners(sample, n_jobs=self.n_jobs)] == labels[numbers]
            for book in (self.codebook_, other)
        )
        losses = (others.astype(float) - own) * (1 if weights is None else weights / weights.max())
        return bool(losses.sum() > np.sqrt(np.square(losses).sum()))

    def decision_function(self, X: ArrayLike) -> Array:
        """For each class, (d- - d+) / (d- + d+), from -1 to 1; above 0 for the predicted class.

        d+ and d- are the squared distances to the nearest prototypes of that class and of any
        other. With two classes there is one score a row, the second class's.
        """
        distances = self._ask(self._class_distances, X)
        nearest, runner_up = np.split(np.partition(distances, 1, axis=1)[:, :2], 2, axis=1)
        rivals = np.where(distances == nearest, runner_up, nearest)
        farther = np.maximum(distances, rivals)
        ratios = np.divide(nearest, farther, out=np.ones_like(farther), where=farther > 0) ** 2
        scores = (1 - ratios) / (1 + ratios) * np.where(distances <= rivals, 1, -1)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _class_distances(self, book: Codebook, table: Array, **options: Any) -> Array:
        distances = np.full((len(table), len(self.classes_)), np.inf)
        for label in np.unique(self.unit_labels_):
            own = book.replace(weights=book.weights[self.unit_labels_ == label], labels=None)
            distances[:, label] = own.nearest(table, **options)[1][:, 0]
        return distances

    def _drawn_start(self, rows: Rows, labels: Array, metric: Metric) -> tuple[Array, Array]:
        by_k_means = check_choice(self.init, "init", ("k-means", "sample")) == "k-means"
        sizes, rng = np.bincount(labels), np.random.default_rng(self.seed_)
        counts = self._counts(sizes, np.bincount(labels, rows.weights))
        check_size(int(counts.sum()), rows.n_features)
        unit_labels = np.repeat(np.arange(len(counts)), counts)
        weights = means_of(sums_by_unit(rows, labels, len(counts)))[unit_labels]
        members = np.split(np.argsort(labels, kind="stable"), sizes.cumsum())
        for label in np.flatnonzero(counts > (1 if by_k_means else 0)):
            own = Rows(rows.take(members[label]), rows.weights_of(members[label]))
            weights[unit_labels == label] = (
                self._k_means(own, counts[label], metric, rng)
                if by_k_means
                else start.from_rows(own, counts[label], rng)
            )
        return weights, unit_labels

    def _k_means(self, rows: Rows, count: int, metric: Metric, rng: np.random.Generator) -> Array:
        quantizer = CompetitiveLearning(
            count,
            algorithm="batch",
            n_epochs=K_MEANS_EPOCHS,
            scale=metric.scale,
            init="k-means++",
            random_state=rng,
            n_jobs=self.n_jobs,
        )
        return quantizer.fit(rows.table, sample_weight=rows.weights).weights_

    def _counts(self, sizes: Array, masses: Array) -> Array:
        """Each class's number of prototypes: at least 1, and at most its number of rows."""
        is_equal = check_choice(self.allocation, "allocation", ("equal", "proportional")) == "equal"
        if np.ndim(self.n_prototypes) == 0:
            total = len(sizes) if self.n_prototypes is None else self.n_prototypes
            name = f"n_prototypes, the total for {len(sizes):,} classes in {sizes.sum():,} rows,"
            total = check_count(total, name, len(sizes), int(sizes.sum()))
            return apportion(total, np.ones(len(sizes)) if is_equal else masses, sizes)
        if len(self.n_prototypes) != len(sizes):
            raise ValueError(
                f"n_prototypes has {len(self.n_prototypes)} counts, but y has {len(sizes)} classes."
            )
        classes = zip(self.n_prototypes, self.classes_.tolist(), sizes.tolist(), strict=True)
        return np.array(
            [check_count(n, f"The count for class {name!r}", 1, most) for n, name, most in classes]
        )

    def _given_start(self, n_features: int) -> tuple[Array, Array]:
        if not isinstance(self.init, tuple | list) or len(self.init) != 2:
            raise ValueError("init must be 'k-means', 'sample' or a pair (prototypes, labels).")
        names, table = np.asarray(self.init[1], object), as_table(self.init[0], "init")
        if names.ndim != 1:
            raise ValueError(f"init needs one label for each prototype, not shape {names.shape}.")
        weights = start.as_given(table, names.shape, n_features)
        places = {name: place for place, name in enumerate(self.classes_.tolist())}
        if unknown := [name for name in names if name not in places]:
            raise ValueError(f"init has a prototype of the class {unknown[0]!r}, but y has none.")
        labels = np.array([places[name] for name in names], np.intp)
        if labels.min() == labels.max():
            raise ValueError("init needs prototypes of at least 2 classes.")
        order = np.argsort(labels, kind="stable")
        return weights[order], labels[order]

    def _check_state(self) -> None:
        super()._check_state()
        require(np.ptp(self.unit_labels_), "its prototypes are all of one class")


def apportion(total: int, masses: Array, sizes: Array) -> Array:
    """Share out `total` in proportion to `masses` (Sainte-Laguë), from 1 to `sizes` each."""
    seats = np.minimum(sizes - 1, total - len(sizes))
    owners = np.repeat(np.arange(len(sizes)), seats)
    held = 1 + np.arange(len(owners)) - (seats.cumsum() - seats)[owners]
    best = np.argsort(-masses[owners] / (held + 0.5), kind="stable")[: total - len(sizes)]
    return 1 + np.bincount(owners[best], minlength=len(sizes))
