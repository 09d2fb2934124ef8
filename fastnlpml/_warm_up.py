"""Compiling ahead of time, by running each job on a little generated data.

Going through the public API compiles exactly the signatures that users' calls need.
"""

import numpy as np
from scipy import sparse

from fastnlpml import linear, metrics, naive_bayes, selection, sequence, stats, text
from fastnlpml._runtime.checks import check_flag
from fastnlpml._runtime.progress import progress_bar
from fastnlpml.classify import TextClassifier
from fastnlpml.linear._solvers.block_sums import Block

_N_TEXTS = 300


def warm_up(*, progress: bool = False) -> None:
    """Compile every kernel for its usual types of input, and cache it on disk.

    Kernels otherwise compile on first use. Call this once after installing, as in a container
    build, and later processes only load them.

    Parameters
    ----------
    progress : bool
        Show a progress bar on a terminal.

    Examples
    --------
    >>> import fastnlpml
    >>> fastnlpml.warm_up()
    """
    # Enough distinct words that the matrices are wide and sparse, which decides the solver.
    words = np.random.default_rng(0).zipf(1.2, (_N_TEXTS, 20))
    texts = [" ".join(f"Wörtchen{word}" for word in row) for row in words]
    jobs = (
        _vectorize,
        _fit_matrices,
        _fit_in_passes,
        _classify,
        _resample,
        _decode_lattices,
        _score_sentences,
        _score_numbers,
        _train_perceptrons,
        _train_crfs,
        _segment,
        _tune_translations,
        _cross_validate,
    )
    with progress_bar(check_flag(progress, "progress"), "Compiling", len(jobs)) as advance:
        for job in jobs:
            job(texts)
            advance(1)


def _labels(n_classes: int) -> np.ndarray:
    return np.arange(_N_TEXTS) % n_classes


def _vectorize(texts: list[str]) -> None:
    for analyzer in ("word", "char_wb"):
        text.TfidfVectorizer(analyzer=analyzer, ngram_range=(1, 2), min_df=2).fit(texts).transform(
            texts
        )
        text.HashingVectorizer(analyzer=analyzer, ngram_range=(1, 2)).transform(texts)
    counter = text.CountVectorizer(stop_words="english")
    text.TfidfTransformer().fit_transform(counter.fit_transform(texts))
    counter.transform(text.Corpus.from_texts(texts))
    counter.get_feature_names_out()


def _fit_matrices(texts: list[str]) -> None:
    counts = text.CountVectorizer().fit_transform(texts)
    weights = text.TfidfTransformer().fit_transform(counts)
    dense = counts[:, :8].toarray().astype(np.float64)
    naive_bayes.GaussianNB().fit(dense, _labels(2)).predict_proba(dense)
    # Without a penalty, sparse data gets the solver that otherwise only hard problems need.
    inseparable = sparse.csr_array(np.eye(_N_TEXTS // 3).repeat(3, axis=0))
    for n_classes in (2, 3):
        linear.LogisticRegression(C=np.inf).fit(inseparable, _labels(n_classes))
    resuming = linear.LogisticRegression(warm_start=True).fit(weights, _labels(2))
    resuming.set_params(C=2.0).fit(weights, _labels(2))
    unsorted = weights[:, np.arange(weights.shape[1])[::-1]]  # as scikit-learn's vectorizers give
    for X in (counts, weights, unsorted, dense):
        for model in (
            naive_bayes.MultinomialNB(),
            naive_bayes.BernoulliNB(),
            naive_bayes.ComplementNB(),
            linear.LogisticRegression(),
            linear.LogisticRegression(l1_ratio=1.0),
        ):
            for n_classes in (2, 3):
                model.fit(X, _labels(n_classes)).predict(X)
                model.predict_proba(X)


def _fit_in_passes(texts: list[str]) -> None:
    """The solver for a Corpus on disk and for Dask, which needs a large input or an extra."""
    X = text.TfidfVectorizer().fit_transform(texts)
    block = Block.of(X, _labels(2), np.ones(_N_TEXTS))
    linear.LogisticRegression(l1_ratio=0.5)._fit_in_passes(
        lambda task: task(block), np.arange(2), False, X.shape[1], X.dtype, False
    )


def _classify(texts: list[str]) -> None:
    for model in (
        TextClassifier(),
        TextClassifier(text.CountVectorizer(), naive_bayes.MultinomialNB()),
    ):
        for n_classes in (2, 3):
            model.fit(texts, _labels(n_classes)).predict(texts)
            model.predict_proba(texts)
            model.explain(texts[0])


def _resample(texts: list[str]) -> None:
    values = np.sqrt(np.arange(len(texts)))
    for groups in (None, _labels(50)):
        for statistic in ("mean", "std", "median", np.ptp):
            stats.bootstrap(values, statistic, n_resamples=20, groups=groups, random_state=0)
        for n_classes in (2, 100):
            gold, predicted = _labels(n_classes), _labels(n_classes + 1)
            stats.confidence_interval(
                "macro_f1", gold, predicted, n_resamples=20, groups=groups, random_state=0
            )
    stats.report(_labels(5), _labels(4), n_resamples=20, random_state=0)
    systems = {"a": np.cos(values), "b": np.sin(values)}
    for metric in ("mae", "pearson", "spearman"):
        stats.compare(metric, values, systems, n_resamples=20, random_state=0)
    many = {shift: np.cos(values + shift) for shift in range(8)}
    stats.compare("mae", values, many, n_resamples=20, random_state=0)


def _score_sentences(texts: list[str]) -> None:
    for name in ("span_f1", "token_accuracy", "segmentation_f1"):
        metrics.score(name, [["B", "I", "O"]], [["B", "I", "O"]])


def _score_numbers(texts: list[str]) -> None:
    for name in ("roc_auc", "pearson", "spearman"):
        stats.confidence_interval(name, _labels(2), _labels(7), n_resamples=20, random_state=0)


def _tune_translations(texts: list[str]) -> None:
    features = np.sin(np.arange(8.0)).reshape(2, 2, 2)
    for metric, method in (("bleu", "mert"), ("chrf", "risk")):
        selection.tune_weights(features, [texts[:2]] * 2, texts[:2], metric, method=method)


def _segment(texts: list[str]) -> None:
    pieces = [text.split() for text in texts[:5]]
    sequence.Segmenter(pieces[0], max_iter=2).fit(pieces).segment(texts[:5])
    sequence.SentenceSplitter(max_iter=2).fit(pieces).split(texts[:5])


def _train_perceptrons(texts: list[str]) -> None:
    sentences = [text.split() for text in texts[:5]]
    # So many labels that rare attributes keep their weights in lists.
    tags = np.arange(100).reshape(5, 20)
    for kind in (sequence.PerceptronTagger, sequence.GreedyTagger):
        kind(features="pos", max_iter=1).fit(sentences, tags).predict(sentences)


def _decode_lattices(texts: list[str]) -> None:
    for n_labels in (2, 5):
        for decode in (sequence.viterbi, sequence.forward_backward, sequence.n_best):
            decode(np.eye(n_labels), np.eye(n_labels))
    sequence.HMM(2, n_iter=1).fit(_labels(3)).sample()
    sentences = [text.split() for text in texts[:2]]
    sequence.HMMTagger().fit(sentences, sentences).predict(sentences)


def _train_crfs(texts: list[str]) -> None:
    sentences = [line.split() for line in texts[:20]]
    tags = [[len(word) % 2 for word in sentence] for sentence in sentences]
    for c1 in (0.0, 0.1):
        sequence.CRF("ner", c1=c1, max_iter=3).fit(sentences, tags).predict_n_best(sentences)
    # Given features are scored attribute by attribute, and in another way among many labels.
    given, labels = [[[f"w{label // 2}"] for label in range(100)]], [list(range(100))]
    sequence.CRF(max_iter=1).fit(given, labels).predict(given)


def _cross_validate(texts: list[str]) -> None:
    bayes = naive_bayes.MultinomialNB()
    for model in (TextClassifier(), TextClassifier(text.CountVectorizer(), bayes)):
        selection.cross_validate(model, texts, _labels(2), cv=2)
    counts = text.CountVectorizer().fit_transform(texts)
    selection.cross_validate(bayes, counts, _labels(2), cv="loo")
