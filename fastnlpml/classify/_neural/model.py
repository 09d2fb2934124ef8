"""A small neural network over a text's bag of n-grams."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import metadata_routing

from fastnlpml._arrays import Rows, best_classes, fitting_seed, offsets_from, softmax
from fastnlpml._checks import check_integer, check_number, check_same_length
from fastnlpml._protocols import CountsTerms, TakesTexts, encode_targets
from fastnlpml._storage import Record, Saveable
from fastnlpml._threads import map_blocks, ranges_by_size
from fastnlpml.classify._calibration import best_temperature, held_out_folds
from fastnlpml.classify._neural.kernels import Bags, Layer, Network, forward
from fastnlpml.classify._neural.training import Settings, train_on_labels, train_on_pairs
from fastnlpml.classify._parts import default_vectorizer, likeliest
from fastnlpml.text import Corpus

_PRODUCTS_PER_BLOCK = 1 << 23
_FOLDS = 5, 3  # a fifth of the texts is held out, up to three times


class Fit(NamedTuple):
    vectorizer: Any
    network: Network
    losses: list[float]
    classes: np.ndarray | None  # None after fit_pairs


class NeuralBagClassifier(ClassifierMixin, TakesTexts, Saveable, BaseEstimator):
    """Classify texts by a weighted average of their n-grams' embeddings, or learn text vectors.

    The vectorizer's weights for a text are scaled to unit length and weigh the average, so short
    and long texts learn at one pace. Unknown n-grams are left out. Training is stochastic gradient
    descent in shuffled order, at a rate that falls to zero, with each text's gradient clipped.
    Every step scores every class, and the texts' sparse matrix is held in memory. `fit` also
    trains on most of the texts and scores the rest, to calibrate the probabilities.

    Parameters
    ----------
    dim : int
        The length of an embedding, up to 1,024.
    hidden : int, optional
        The units of a tanh layer after the average, up to 4,096. None or 0 leaves it out.
    dropout : float, optional
        The share of n-grams, and of the softmax's inputs, that each training step leaves out.
        Up to 0.99. The default is 0.2 in `fit`, and 0 in `fit_pairs`.
    epochs : int, optional
        The default is enough to see 50,000 texts or pairs, but from 5 to 100.
    learning_rate : float
        A factor, up to 1,000, on rates that suit most data.
    vectorizer : optional
        One of `fastnlpml.text`'s, which finds and weighs the n-grams. The default is sublinear
        TF-IDF with ``tokenizer="pieces"``: of 1-2-grams in `fit`, and of tokens in `fit_pairs`.
    random_state : int, optional
        None is a fixed seed.

    Attributes
    ----------
    classes_ : ndarray
    embeddings_ : ndarray of float32
        A row for each column of ``vectorizer_``.
    loss_curve_ : list of float
        The mean training loss in each epoch.
    vectorizer_

    Examples
    --------
    >>> texts = ["warm fresh bread", "fresh fruit", "the bus was late", "a late train"]
    >>> model = NeuralBagClassifier(dim=8).fit(texts, ["food", "food", "travel", "travel"])
    >>> model.predict(["bread and fruit", "late again"]).tolist()
    ['food', 'travel']
    >>> model.transform(texts).shape
    (4, 8)
    """

    __metadata_request__fit = dict.fromkeys(
        ("texts", "labels", "progress"), metadata_routing.UNUSED
    )
    __metadata_request__predict = __metadata_request__predict_proba = dict.fromkeys(
        ("texts", "progress"), metadata_routing.UNUSED
    )
    __metadata_request__transform = __metadata_request__predict

    _fit: Fit | None = None

    def __init__(
        self,
        *,
        dim: int = 32,
        hidden: int | None = None,
        dropout: float | None = None,
        epochs: int | None = None,
        learning_rate: float = 1.0,
        vectorizer: Any = None,
        random_state: Any = None,
    ) -> None:
        self.dim = dim
        self.hidden = hidden
        self.dropout = dropout
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.vectorizer = vectorizer
        self.random_state = random_state

    def fit(self, texts: Iterable[str], labels: Any, *, progress: bool = False) -> Self:
        """Learn from texts and one label for each."""
        settings, targets = self._settings(0.2), encode_targets(labels)[0]
        if targets.multilabel:
            raise ValueError("labels must hold one label per text. For lists, use TextClassifier.")
        vectorizer = self._new_vectorizer(texts, (1, 2))
        X = vectorizer.fit_transform(texts, progress=progress)
        check_same_length(texts=X.shape[0], labels=len(targets.codes))
        self._fit = Fit(vectorizer, *_train(X, targets.codes, settings, progress), targets.classes)
        return self

    def fit_pairs(
        self,
        first: Iterable[str],
        second: Iterable[str],
        *,
        temperature: float = 0.1,
        progress: bool = False,
    ) -> Self:
        """Learn vectors, afresh, in which ``first[i]`` is near ``second[i]`` and far from the rest.

        In batches of up to 64 pairs, each text must pick its partner from the other side, by a
        softmax of cosine over ``temperature``: the InfoNCE loss, taken both ways. A lower
        temperature stresses the nearest wrong partners. The model can then `transform`, but not
        `predict`. Vectors are not normalised, so compare them by cosine.

        Examples
        --------
        >>> model = NeuralBagClassifier().fit_pairs(["car", "bread"], ["automobile", "loaf"])
        >>> car, automobile, loaf = model.transform(["car", "automobile", "loaf"])
        >>> bool(car @ automobile > car @ loaf)
        True
        """
        settings = self._settings(0.0)
        temperature = check_number(temperature, "temperature", 1e-3)
        vectorizer = self._new_vectorizer(first if isinstance(first, Corpus) else second, (1, 1))
        sides = [list(side) if isinstance(side, Iterator) else side for side in (first, second)]
        for name, side in zip(("first", "second"), sides, strict=True):
            try:
                vectorizer.partial_fit(side)
            except (TypeError, ValueError) as error:
                error.add_note(f"The texts are those of the argument {name}.")
                raise
        left, right = (vectorizer.transform(side, progress=progress) for side in sides)
        check_same_length(first=left.shape[0], second=right.shape[0])
        if left.shape[0] < 2:
            raise ValueError(
                "Pairs are learnt by contrast with each other. "
                "Pass two or more in first and second."
            )
        bags = _bags_of(sparse.vstack([left, right], "csr"))
        trained = train_on_pairs(bags, left.shape[1], temperature, settings, progress)
        self._fit = Fit(vectorizer, *trained, None)
        return self

    def predict(self, texts: Iterable[str], *, progress: bool = False) -> np.ndarray:
        """The likeliest label of each text."""
        return self.classes_[self._run(texts, lambda _, scores: best_classes(scores), progress)]

    def predict_proba(self, texts: Iterable[str], *, progress: bool = False) -> np.ndarray:
        """The probability of each of ``classes_``, for each text."""
        self._classes()
        return self._run(texts, lambda _, scores: softmax(scores), progress)

    def predict_top(
        self, texts: Iterable[str], k: int = 3, *, progress: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each text's ``k`` likeliest labels and their probabilities, likeliest first.

        Both have a row for each text, and ``k`` columns or as many as there are classes.
        """
        k, classes = check_integer(k, "k", 1), self._classes()
        found = self._run(texts, lambda _, own: likeliest(softmax(own), k), progress)
        return classes[found[:, 0].astype(np.int64)], found[:, 1].copy()

    def transform(self, texts: Iterable[str], *, progress: bool = False) -> np.ndarray:
        """A float32 vector for each text: the hidden layer's output, or else the average."""
        return self._run(texts, lambda vectors, _: vectors, progress)

    @property
    def classes_(self) -> np.ndarray:
        return self._classes()

    @property
    def embeddings_(self) -> np.ndarray:
        return self._fitted().network.embeddings.view()  # whose shape is not the kernels'

    @property
    def loss_curve_(self) -> list[float]:
        return self._fitted().losses

    @property
    def vectorizer_(self) -> Any:
        return self._fitted().vectorizer

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def _saved_state(self) -> dict[str, Any]:
        vectorizer, (embeddings, hidden, output), losses, classes = self._fitted()
        layers = {"embeddings": embeddings, "hidden": hidden._asdict(), "output": output._asdict()}
        return layers | {"vectorizer": vectorizer, "losses": np.array(losses), "classes": classes}

    def _restore(self, state: Record) -> None:
        def layer(name: str, n_outputs: int | None, n_inputs: int) -> Layer:
            weights = state.record(name).array("weights", np.float32, n_outputs, n_inputs)
            bias = state.record(name).array("bias", np.float32, len(weights))
            return Layer(weights.copy(), bias.copy())  # a mapped file's are read-only

        vectorizer = state.value("vectorizer", CountsTerms)
        classes = state.array("classes", None, None) if state.has("classes") else None
        n_terms = vectorizer.transform([""]).shape[1]
        embeddings = state.array("embeddings", np.float32, n_terms, None)
        dim = embeddings.shape[1]
        state.require(dim and (classes is None or len(classes)), "has no embeddings or classes")
        hidden = layer("hidden", None, dim)
        output = layer("output", 0 if classes is None else len(classes), len(hidden.bias) or dim)
        losses = state.array("losses", np.float64, None).tolist()
        self._fit = Fit(vectorizer, Network(embeddings, hidden, output), losses, classes)

    def _settings(self, dropout: float) -> Settings:
        return Settings(
            check_integer(self.dim, "dim", 1, 1024),
            0 if self.hidden is None else check_integer(self.hidden, "hidden", 0, 4096),
            dropout if self.dropout is None else check_number(self.dropout, "dropout", 0, 0.99),
            None if self.epochs is None else check_integer(self.epochs, "epochs", 1, 2**63 - 1),
            check_number(self.learning_rate, "learning_rate", 0, 1000),
            int(fitting_seed(self.random_state)),
        )

    def _new_vectorizer(self, texts: Any, ngram_range: tuple[int, int]) -> Any:
        if self.vectorizer is None:
            return default_vectorizer(texts).set_params(ngram_range=ngram_range, dtype=np.float32)
        if not isinstance(self.vectorizer, CountsTerms):
            raise TypeError(f"vectorizer must be one of fastnlpml.text's; got {self.vectorizer!r}.")
        return clone(self.vectorizer)

    def _fitted(self) -> Fit:
        if self._fit is None:
            raise NotFittedError("This NeuralBagClassifier is not fitted yet. Call fit first.")
        return self._fit

    def _classes(self) -> np.ndarray:
        if (classes := self._fitted().classes) is None:
            raise NotFittedError("This model learnt from pairs, so it has no classes. Call fit.")
        return classes

    def _run(self, texts: Any, finish: Any, progress: bool) -> np.ndarray:
        vectorizer, network, _, _ = self._fitted()
        return _run_network(network, vectorizer.transform(texts, progress=progress), finish)


def _train(
    X: Any, codes: np.ndarray, settings: Settings, progress: bool
) -> tuple[Network, list[float]]:
    """A network, whose scores are divided by the temperature that suits twins on held-out rows."""
    weights = np.ones(len(codes))
    folds = held_out_folds(codes, weights, *_FOLDS)

    def train(fold: np.ndarray | None) -> Any:
        if fold is None:
            return train_on_labels(_bags_of(X), X.shape[1], codes, settings, progress)
        others = np.delete(np.arange(len(codes)), fold)
        twin, _ = train_on_labels(_bags_of(X[others]), X.shape[1], codes[others], settings, False)
        held = X[fold]
        held.data *= twin.embeddings[held.indices].any(axis=1)  # the others' terms alone
        held.eliminate_zeros()
        return _run_network(twin, held, lambda _, scores: scores)

    (network, losses), *scores = map_blocks(train, [None, *folds])
    if folds:
        held = np.concatenate(folds)
        temperature = best_temperature(np.concatenate(scores), codes[held], weights[held])
        for array in network.output:
            array /= temperature
    return network, losses


def _bags_of(X: Any) -> Bags:
    """The rows of a matrix that one of this library's vectorizers made."""
    weights = X.data.astype(np.float32, copy=False)
    if not np.isfinite(weights).all():
        raise ValueError("The vectorizer gave an n-gram a weight of NaN or inf. Check its idf_.")
    return Bags(*Rows.of(X.indptr, X.indices, weights, X.shape[1])[:3])


def _run_network(
    network: Network, X: Any, finish: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """``finish(vectors, scores)`` of each block of rows, joined."""
    if X.shape[1] != len(network.embeddings):
        raise ValueError(
            f"vectorizer_ has {X.shape[1]:,} columns, but there are {len(network.embeddings):,} "
            "embeddings. It was changed after fitting, so fit the model again."
        )
    bags = _bags_of(X)

    def run(rows: tuple[int, int]) -> np.ndarray:
        first, last = rows
        vectors = np.empty((last - first, network.width), np.float32)
        scores = np.empty((last - first, len(network.output.bias)), np.float32)
        forward(*network, bags, first, vectors, scores)
        return finish(vectors, scores)

    blocks = ranges_by_size(offsets_from(network.costs(bags)), _PRODUCTS_PER_BLOCK)
    return np.concatenate(map_blocks(run, blocks or [(0, 0)]))
