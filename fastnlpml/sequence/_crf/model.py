"""The CRF as an estimator."""

import warnings
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastnlpml._arrays import split_rows
from fastnlpml._checks import check_integer, check_number
from fastnlpml._gpu import check_device
from fastnlpml._threads import progress_bar
from fastnlpml.sequence._crf.objective import CRFLayout, CRFObjective
from fastnlpml.sequence._crf.training import train
from fastnlpml.sequence._features.featurizer import has_transitions, learn_featurizer
from fastnlpml.sequence._sentences import Columns, Sentences
from fastnlpml.sequence._tagger import FeatureTagger, LinearChain

_MOST_ITERATIONS = 10_000  # where max_iter is None


def _objective_on(device: str) -> type[CRFLayout]:
    if device == "cuda":
        from fastnlpml.sequence._crf.cuda import DeviceObjective

        return DeviceObjective
    return CRFObjective


class CRF(FeatureTagger):
    """A linear-chain conditional random field (Lafferty, McCallum and Pereira, 2001).

    It minimises CRFsuite's objective, the summed negative log-likelihood + c1·|w|₁ + c2·|w|². It
    has a weight for each (attribute, label) and (label, label) pair seen in training, and none for
    a sentence's start or end. A tag of None in training leaves that token's label open: the
    likelihood is then summed over its values, and the objective is no longer convex.

    Parameters
    ----------
    features : {None, "pos", "chunk", "ner"} or Templates
        With None, each token is a dict or a list of features, as for sklearn-crfsuite. Otherwise it
        is a string, or a tuple of columns such as (word, part of speech). For a preset, the first
        token decides whether there is a second column. Composed and decomposed accents are alike.
    c1, c2 : float
        The L1 and L2 penalties. The loss is a sum, so a small training set often wants a ``c2``
        below 1.
    max_iter : int, optional
        By default, training goes on until it converges.
    tol : float
        It has converged when 10 iterations, or 40 with c1, lower the objective by less than this
        share. About that share then remains to be gained.
    scheme : {None, "bio", "bioes"}
        Predict only tags that form valid spans. "bio" allows I-X only after B-X or I-X. "bioes"
        also makes every span end with E-X or be one S-X, and reads BILOU and BMES tags too.
        Training is the same, so it can be changed after fitting.
    device : {"cpu", "cuda"}
        Where it trains. The fitted model is the same kind of object, and predicts on the CPU.

    Attributes
    ----------
    classes_, transitions_ : ndarray
    objective_ : float
        The objective where training stopped.
    n_iter_ : int

    Examples
    --------
    >>> sentences = [["Ana", "met", "Bo"], ["they", "met", "Li", "Wei"]]
    >>> tags = [["B-PER", "O", "B-PER"], ["O", "O", "B-PER", "I-PER"]]
    >>> CRF(features="ner", c2=0.1).fit(sentences, tags).predict([["they", "met", "Kim"]])
    [['O', 'O', 'B-PER']]
    """

    objective_: float

    def __init__(
        self,
        features: Any = None,
        *,
        c1: float = 0.0,
        c2: float = 1.0,
        max_iter: int | None = None,
        tol: float = 3e-4,
        scheme: str | None = None,
        device: str = "cpu",
    ) -> None:
        self.features = features
        self.c1 = c1
        self.c2 = c2
        self.max_iter = max_iter
        self.tol = tol
        self.scheme = scheme
        self.device = device

    def predict_marginals(
        self, X: Any, *, fixed: Any = None, progress: bool = False
    ) -> list[list[dict[Any, float]]]:
        """For each token of each sentence, a dict of every label's probability, given ``fixed``."""
        sentences, codes = self._read(X, fixed)
        blocks = self._map_emissions(self._lattice().marginals, sentences, codes, progress)
        labels, rows = self.classes_.tolist(), chain.from_iterable(m.tolist() for m, _ in blocks)
        return split_rows([dict(zip(labels, row, strict=True)) for row in rows], sentences.offsets)

    def predict_n_best(
        self, X: Any, *, n: int = 5, fixed: Any = None, progress: bool = False
    ) -> list[list[tuple[list[Any], float]]]:
        """For each sentence, up to ``n`` pairs of tags and their log probability, best first."""
        n, (sentences, codes) = check_integer(n, "n", 1), self._read(X, fixed)
        lattice, labels = self._lattice(), self.classes_.astype(object)

        def search(emissions: np.ndarray, offsets: np.ndarray, first: int) -> list[Any]:
            log_z, found = lattice.marginals(emissions, offsets, first)[1], []
            for (start, stop), total in zip(pairwise(offsets), log_z, strict=True):
                paths, scores = lattice.n_best(emissions[start:stop], n)
                found.append(
                    list(zip(labels[paths].tolist(), (scores - total).tolist(), strict=True))
                )
            return found

        return list(chain.from_iterable(self._map_emissions(search, sentences, codes, progress)))

    def __likelihood__(self, X: Any, y: Any) -> tuple[np.ndarray, int]:
        """ln P(tags | sentence) for each sentence, and the number of weights."""
        sentences, codes = self._read(X, y)

        def log_z(fixed: np.ndarray | None) -> np.ndarray:
            blocks = self._map_emissions(self._lattice().marginals, sentences, fixed, False)
            return np.concatenate([sums for _, sums in blocks])

        _, _, weights, transitions = self._fitted()
        return log_z(codes) - log_z(None), len(weights.values) + int(np.count_nonzero(transitions))

    def _fit_codes(
        self, X: Sentences | Columns, classes: np.ndarray, codes: np.ndarray, progress: bool = False
    ) -> Self:
        c1, c2, tol = (check_number(getattr(self, name), name, 0) for name in ("c1", "c2", "tol"))
        device = check_device(self.device)
        max_iter = (
            _MOST_ITERATIONS if self.max_iter is None else check_integer(self.max_iter, "max_iter")
        )
        featurizer, attributes = learn_featurizer(self.features, X)
        objective = _objective_on(device)(
            attributes, featurizer.n_attributes, codes, len(classes), has_transitions(featurizer)
        )
        del attributes
        with progress_bar(progress, "Training", self.max_iter) as advance:
            minimum = train(objective, c1, c2, tol, max_iter, advance, device)
        if not minimum.converged and self.max_iter is None:
            message = f"The CRF did not converge in {max_iter:,} iterations. Raise c2 or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._keep(LinearChain(classes, featurizer, *objective.model(minimum.x)))
        self.objective_, self.n_iter_ = float(minimum.value), minimum.n_iter
        return self
