"""The averaged structured perceptron."""

from typing import Any, Self

import numpy as np

from fastnlpml.sequence._features import Columns, learn_features
from fastnlpml.sequence._kernels.perceptron import train_paths
from fastnlpml.sequence._lattice import Lattice
from fastnlpml.sequence._perceptron_trainer import PerceptronTrainer
from fastnlpml.sequence._sentences import Sentences
from fastnlpml.sequence._tagger import Chain, FeatureTagger


class PerceptronTagger(FeatureTagger):
    """A linear-chain tagger trained by the averaged structured perceptron.

    It has a CRF's form and trains faster, but gives no probabilities. A tag of None in training
    leaves that token's label open.

    Parameters
    ----------
    features : {None, "pos", "chunk", "ner"} or Templates
        As for `CRF`.
    max_iter : int
        The number of passes over the sentences.
    scheme : {None, "bio", "bioes"}
        Predict only tags that form valid spans in this scheme. Training is the same.
    random_state : int, optional
        Decides the order of the sentences in each pass. None is a fixed seed.

    Attributes
    ----------
    classes_, transitions_ : ndarray
    mistakes_ : ndarray
        The number of tokens that each pass tagged wrongly.
    n_iter_ : int

    Examples
    --------
    >>> sentences = [["the", "dog", "runs"], ["a", "cat", "sleeps"], ["she", "sleeps"]]
    >>> tags = [["D", "N", "V"], ["D", "N", "V"], ["P", "V"]]
    >>> PerceptronTagger(features="pos").fit(sentences, tags).predict([["a", "dog", "sleeps"]])
    [['D', 'N', 'V']]
    """

    def __init__(
        self,
        features: Any = None,
        *,
        max_iter: int = 10,
        scheme: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.features = features
        self.max_iter = max_iter
        self.scheme = scheme
        self.random_state = random_state

    def _fit_codes(
        self, X: Sentences | Columns, classes: np.ndarray, codes: np.ndarray, progress: bool = False
    ) -> Self:
        n = len(classes)
        trainer = PerceptronTrainer(self.max_iter, self.random_state, n)
        featurizer, attributes = learn_features(self.features, X)
        lattice, totals = Lattice(np.zeros((n, n))), np.zeros((n, n))
        # Pruning Viterbi takes a table of the transitions, which change with every mistake.
        leads = np.full_like(lattice.leaving[:n], np.inf)
        settings = (lattice.leaving, lattice.arriving, totals, leads), featurizer.has_transitions
        weights = trainer.run(
            train_paths, settings, attributes, featurizer.n_attributes, codes, progress
        )
        transitions = lattice.leaving[:n, :n] - totals / trainer.n_steps
        self._keep(Chain(classes, featurizer, weights, transitions))
        self.mistakes_, self.n_iter_ = np.array(trainer.mistakes), len(trainer.mistakes)
        return self
