"""Which features made a linear classifier's score for one text."""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy import sparse

from fastnlpml import text as vectorizers
from fastnlpml._arrays import (
    LinearForm,
    best_classes,
    check_rows,
)
from fastnlpml._protocols import linear_form_of
from fastnlpml.classify._text.features import (
    WordSubwordVectorizer,
    members_of,
    subword_name,
    width_of,
)


def explain(
    vectorizer: Any, classifier: Any, text: Any, k: int, label: int | None
) -> list[tuple[str, float]]:
    """The features that most favour the class of this index, or the predicted one."""
    form = linear_form_of(classifier) or _form_of_coefficients(classifier)
    row = check_rows(vectorizer.transform([text]), classifier, fitting=False, columns="sorted")
    scores = form.scores(row)
    if label is None and form.multilabel:
        [label] = best_classes(form.probabilities(scores, log=True)).tolist()
    elif label is None:
        [label] = form.indices(scores).tolist()
    values = row.data if form.binarize is None else row.data > form.binarize
    columns, values = row.indices[values != 0].astype(np.int64), values[values != 0]
    contributions = values * form.evidence(label, columns)
    top = np.argsort(-contributions, kind="stable")[:k]
    names = _names(vectorizer, text, columns[top])
    return list(zip(names, contributions[top].tolist(), strict=True))


def _form_of_coefficients(classifier: Any) -> LinearForm:
    weights, n_classes = getattr(classifier, "coef_", None), len(classifier.classes_)
    bias = getattr(classifier, "intercept_", 0.0)
    if type(classifier).__name__ in ("MultinomialNB", "ComplementNB"):  # scikit-learn's
        weights = classifier.feature_log_prob_
        bias = classifier.class_log_prior_ * (type(classifier).__name__ == "MultinomialNB")
    one_versus_one = hasattr(classifier, "support_") and n_classes > 2
    if weights is None or one_versus_one:
        raise TypeError(f"explain needs a weight per class and feature, which {classifier} lacks.")
    weights = weights.toarray() if sparse.issparse(weights) else np.atleast_2d(weights)
    link: Any = "logistic" if len(weights) == 1 and n_classes == 2 else "softmax"
    return LinearForm(weights.T, np.broadcast_to(bias, len(weights)), link)


def _names(vectorizer: Any, text: Any, columns: np.ndarray) -> list[str]:
    """As ``get_feature_names_out()[columns]``, without spelling out every column."""
    if not (members := members_of(vectorizer)):
        if hasattr(vectorizer, "n_features"):
            return _hashed_names(vectorizer, text, columns)
        return np.asarray(vectorizer.get_feature_names_out())[columns].tolist()
    names, first = np.empty(len(columns), object), 0
    for own, _, name in members:
        is_own = (first <= columns) & (columns < first + width_of(own))
        known, some = own.__term_columns__().vocabulary, columns[is_own] - first
        terms = known.names(some).tolist() if known else _hashed_names(own, text, some)
        if first and type(vectorizer) is WordSubwordVectorizer:
            terms = list(map(subword_name, terms))
        elif name is not None and vectorizer.verbose_feature_names_out:
            terms = [f"{name}__{term}" for term in terms]
        names[is_own], first = terms, first + width_of(own)
    return names.tolist()


def _hashed_names(vectorizer: Any, text: Any, columns: np.ndarray) -> list[str]:
    # A hashed column is named by those of this text's terms that fall into it.
    terms, sharing = sorted(set(vectorizer.build_analyzer()(text))), defaultdict(list)
    hasher = vectorizers.HashingVectorizer(analyzer=list, n_features=vectorizer.n_features)
    for term, column in zip(terms, hasher.transform([[t] for t in terms]).indices, strict=True):
        sharing[column].append(term)
    return [" | ".join(sharing[column]) for column in columns]
