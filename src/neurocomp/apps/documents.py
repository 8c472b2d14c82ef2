"""A map of documents, after WEBSOM: like texts lie together, and regions carry keywords."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from neurocomp.analysis import hits
from neurocomp.analysis.keywords import keywords
from neurocomp.core.checks import LARGEST_VALUE, Array, as_table, check_count, refuse_values
from neurocomp.core.lattice import Shape
from neurocomp.networks.som import SOM

FEW_DOCUMENTS = 50  # among fewer, no word is too rare or too common to keep
MOST_WORDS = 50_000
N_KEYWORDS = 6
UNRELATED = 1e-4  # a likeness that is 0 but for rounding


class Matches(NamedTuple):
    """Documents' numbers, the best first, with their units and their likeness, up to 1."""

    documents: Array
    units: Array
    similarities: Array


class DocumentMap(BaseEstimator):
    """A SOM of texts, by their words or by embeddings that you bring.

    Parameters
    ----------
    shape : (rows, cols) or None
        As for `SOM`.
    n_components : int
        The length of a text's vector: its TF-IDF weights, reduced by a truncated SVD.
    n_regions : int or None
        None is half the square root of the number of units, from 2 to 20.
    stop_words : "english", a list of words, or None
    random_state : int, Generator or None
    n_jobs : int or None

    Attributes
    ----------
    som_ : SOM
    vectors_ : array of shape (n_documents, n_components)
        Of length 1, or NaN for a document with no known word, which stays off the map.
    units_ : array of shape (n_documents,)
        Each document's unit, or -1.
    regions_ : array of shape (n_units,)
        Each unit's region.
    unit_keywords_, region_keywords_ : lists of lists of str
        Empty if the map was made without texts.
    """

    def __init__(
        self,
        shape: Shape | None = None,
        *,
        n_components: int = 100,
        n_regions: int | None = None,
        stop_words: str | list[str] | None = "english",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.shape = shape
        self.n_components = n_components
        self.n_regions = n_regions
        self.stop_words = stop_words
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        texts: Iterable[str] | None = None,
        y: Any = None,
        *,
        embeddings: ArrayLike | None = None,
    ) -> Self:
        """Map the texts. Given `embeddings`, map those, and take only keywords from any texts."""
        if texts is None and embeddings is None:
            raise ValueError("Give texts, embeddings or both.")
        rng = np.random.default_rng(self.random_state)
        texts = None if texts is None else _check_texts(texts)
        weigher, weights = self._weigh(texts)
        word_vectors = None
        if embeddings is None:
            rank = min(check_count(self.n_components, "n_components"), *weights.shape)
            word_vectors = randomized_svd(weights, rank, random_state=rng.integers(1 << 31))[2].T
            embeddings = weights @ word_vectors
        vectors = _directions(embeddings)
        if texts is not None and len(texts) != len(vectors):
            raise ValueError(f"There are {len(texts)} texts, but {len(vectors)} embeddings.")
        if not len(placed := vectors[~np.isnan(vectors[:, 0])]):
            raise ValueError("Every embedding is zero.")
        som = SOM(self.shape, metric="cosine", random_state=rng, n_jobs=self.n_jobs).fit(placed)
        units, n_units = som.predict(vectors), som.lattice_.n_units
        n_regions = self.n_regions
        if n_regions is None:
            n_regions = min(
                int(np.clip(n_units**0.5 / 2, 2, 20)), len(np.unique(units[units >= 0]))
            )
        regions = som.cluster(check_count(n_regions, "n_regions", most=n_units), X=placed).ravel()

        self.som_, self.vectors_, self.units_, self.regions_ = som, vectors, units, regions
        self.weigher_, self.word_weights_, self.word_vectors_ = weigher, weights, word_vectors
        self.openings_ = None if texts is None else [" ".join(t[:500].split()) for t in texts]
        self.unit_keywords_ = self._keywords(units, n_units)
        self.region_keywords_ = self._keywords(np.append(regions, -1)[units], n_regions)
        return self

    def transform(self, texts: Iterable[str]) -> Array:
        """Each text's vector, or NaN if it has no known word.

        On a map of embeddings it is a mean of the documents that share its words.
        """
        weights = self._weights_of(texts)
        if self.word_vectors_ is None:
            return self._mean_document(weights @ self.word_weights_.T)
        return _directions(weights @ self.word_vectors_)

    def predict(self, texts: Iterable[str]) -> Array:
        """Each text's unit, or -1 if it has no known word."""
        vectors = self.transform(texts)
        return self.som_.predict(vectors)

    def search(self, query: str | ArrayLike, k: int = 10) -> Matches:
        """Up to `k` documents most like a text or an embedding, among those of its best units."""
        check_is_fitted(self)
        k = check_count(k, "k")
        if isinstance(query, str):
            # The SVD all but drops a rare word, so a query goes by the documents that have it.
            shared = self._weights_of([query]) @ self.word_weights_.T
            vector, overlaps = self._mean_document(shared), shared.toarray()[0]
            wordiest = np.argsort(-overlaps, kind="stable")[: min(k, shared.nnz)]
            placed = wordiest[self.units_[wordiest] >= 0]
            near = np.union1d(self._near(vector, 20 * k), placed)
            scores = (self.vectors_[near] @ vector[0] + overlaps[near]) / 2
        else:
            near = self._near(vector := _directions([query]), 20 * k)
            scores = self.vectors_[near] @ vector[0]
        best = np.argsort(-scores, kind="stable")[:k]
        best = best[scores[best] > UNRELATED]
        return Matches(near[best], self.units_[near[best]], scores[best])

    def report(
        self,
        *,
        labels: ArrayLike | None = None,
        names: ArrayLike | None = None,
        title: str = "Document map",
    ) -> str:
        """An HTML page to browse and search. Without `names`, documents go by their first words."""
        from neurocomp.plot import report

        check_is_fitted(self)
        return report(
            self.som_,
            self.vectors_,
            labels=labels,
            names=self.openings_ if names is None else names,
            title=title,
            clusters=self.regions_,
            words=None if self.weigher_ is None else (self._words(), self.word_weights_),
        )

    def _weigh(self, texts: list[str] | None) -> tuple[Any, Any]:
        if texts is None:
            return None, None
        limits = {"min_df": 2, "max_df": 0.5} if len(texts) >= FEW_DOCUMENTS else {}
        for bounds in (limits, {}):  # the limits leave nothing of texts that are all alike
            weigher = TfidfVectorizer(
                stop_words=self.stop_words,
                sublinear_tf=True,
                max_features=MOST_WORDS,
                dtype=np.float32,
                **bounds,
            )
            try:
                return weigher, weigher.fit_transform(texts)
            except ValueError as error:
                if isinstance(error, TypeError):  # scikit-learn's word on a bad parameter
                    raise
        raise ValueError("The texts hold no words but stop words.")

    def _weights_of(self, texts: Iterable[str]) -> Any:
        check_is_fitted(self)
        if self.weigher_ is None:
            raise ValueError("This map was made without texts, so it knows no words.")
        return self.weigher_.transform(_check_texts(texts))

    def _mean_document(self, overlaps: Any) -> Array:
        return _directions(overlaps.power(2) @ np.nan_to_num(self.vectors_))

    def _near(self, vector: Array, count: int) -> Array:
        """The documents of the units nearest to a vector: as few units as hold `count`."""
        n_units = self.som_.lattice_.n_units
        ranked = self.som_.codebook_.nearest(vector, n_units)[0][0]
        if ranked[0] < 0:
            return np.empty(0, np.intp)
        held = hits(self.units_, n_units)[ranked].cumsum()
        return np.flatnonzero(np.isin(self.units_, ranked[: np.searchsorted(held, count) + 1]))

    def _words(self) -> Array:
        return self.weigher_.get_feature_names_out()

    def _keywords(self, groups: Array, n_groups: int) -> list[list[str]]:
        if self.weigher_ is None:
            return [[] for _ in range(n_groups)]
        return keywords(groups, n_groups, self.word_weights_, self._words(), N_KEYWORDS)


def _check_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise ValueError("texts must be a list of strings. Vectors go in as embeddings=.")
    if not (checked := list(texts)):
        raise ValueError("There are no texts.")
    for number, text in enumerate(checked):
        if not isinstance(text, str):
            raise ValueError(f"Text {number} is a {type(text).__name__}, not a string.")
    return checked


def _directions(embeddings: Any) -> Array:
    """The rows at length 1, as float32. A row of zeros becomes NaN."""
    table = as_table(embeddings, "embeddings").astype(np.float64)
    if not np.abs(table).max() <= LARGEST_VALUE:
        refuse_values(table, "embeddings")
    lengths = np.linalg.norm(table, axis=1, keepdims=True)
    return (table / np.where(lengths > 0, lengths, np.nan)).astype(np.float32)
