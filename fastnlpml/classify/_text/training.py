"""From the parts so far and some texts to new parts.

Naive Bayes on counts adds up `ClassCounts`. A large Corpus on disk is fitted in passes. Anything
else goes through a matrix, from which `default.py` fits and calibrates the default classifier.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from fastnlpml._arrays import MOST_DENSE_CLASSES, Labels, check_sample_weight, encode_labels
from fastnlpml._protocols import (
    ClassCounts,
    FitsFromCounts,
    Parts,
    add_counts,
    check_one_label_per_text,
    counts_add_up,
    encode_targets,
    is_ours,
    stack_counts,
)
from fastnlpml._tokens import differing_parameters
from fastnlpml.classify._calibration import held_out_folds
from fastnlpml.classify._parts import call_with_options, is_default
from fastnlpml.classify._text.default import UNTESTED_SHARE, calibrated, fit_default
from fastnlpml.classify._text.features import WordSubwordVectorizer, repeatable, wants_subwords
from fastnlpml.classify._text.passes import fit_in_passes, is_for_passes

# By name, since importing these would slow every start.
_SEMI_SUPERVISED = ("sklearn.semi_supervised.", "fastnlpml.classify._semi_supervised.")


class Batch(NamedTuple):
    texts: Any
    targets: Labels
    as_lists: bool
    sample_weight: Any
    progress: bool


def fit(model: Any, texts: Any, labels: Any, sample_weight: Any, progress: bool) -> Parts:
    options = {"sample_weight": sample_weight, "progress": progress}
    if any(base.__module__.startswith(_SEMI_SUPERVISED) for base in type(model.classifier).__mro__):
        vectorizer, classifier = model.__new_parts__(texts, 2)
        X = call_with_options(vectorizer.fit_transform, repeatable(texts), progress=progress)
        call_with_options(classifier.fit, X, labels, **options)  # it reads missing labels itself
        return Parts(vectorizer, classifier)

    targets, as_lists = encode_targets(labels)
    vectorizer, classifier = model.__new_parts__(texts, len(targets.classes))
    if is_default(model.vectorizer) or hasattr(vectorizer, "transformer_list"):
        texts = repeatable(texts)
    if wants_subwords(model.vectorizer, texts, len(targets.classes)):
        vectorizer = WordSubwordVectorizer(**vectorizer.get_params())
    parts = Parts(vectorizer, classifier, targets.classes if as_lists else None)
    if counts_add_up(vectorizer, classifier) and not targets.multilabel:
        vectorizer.__term_counter__(fitting=True)
        return caught_up(_count(parts, Batch(texts, targets, as_lists, **options)))
    if is_for_passes(vectorizer, classifier, texts):
        if fitted := _fit_in_passes(model, parts, texts, targets, **options):
            return fitted
        X = vectorizer.transform(texts, progress=progress)
    else:
        X = call_with_options(vectorizer.fit_transform, texts, progress=progress)
    check_one_label_per_text(X.shape[0], len(targets.codes))
    if not is_default(model.classifier):
        _fit_given(classifier, X, targets, **options)
        return parts
    counts_unknown = is_default(model.vectorizer) and vectorizer.input == "content"
    may_prune = counts_unknown and model.vectorizer  # only a setting can leave terms out
    pruned = texts if may_prune else None
    return fit_default(parts, X, targets, sample_weight, progress, counts_unknown, pruned)


def _fit_in_passes(
    model: Any, parts: Parts, corpus: Any, labels: Labels, sample_weight: Any, progress: bool
) -> Parts | None:
    """None if only the vectorizer was fitted, since the classifier is better off with a matrix."""
    weights = check_sample_weight(sample_weight, len(labels.codes)).copy()
    is_calibrated = is_default(model.classifier) and not labels.multilabel
    folds = held_out_folds(labels.codes, weights, 100, 1) if is_calibrated else []
    for fold in folds:
        weights[fold] = 0
    if not fit_in_passes(parts.vectorizer, parts.classifier, corpus, labels, weights, progress):
        return None
    if is_calibrated and is_default(model.vectorizer):
        parts = parts._replace(familiar_share=UNTESTED_SHARE)
    return calibrated(parts, corpus[folds[0]], labels.codes[folds[0]], False) if folds else parts


def _fit_given(classifier: Any, X: Any, labels: Labels, sample_weight: Any, progress: bool) -> None:
    is_wide = len(labels.classes) > MOST_DENSE_CLASSES
    if is_wide and is_ours(classifier) and isinstance(classifier, FitsFromCounts):
        weights = check_sample_weight(sample_weight, X.shape[0])
        classes = np.arange(len(labels.classes)) if labels.multilabel else labels.classes
        classifier.__fit_counts__(classes, *classifier.__sparse_counts__(X, labels, weights))
    else:
        options = {"sample_weight": sample_weight, "progress": progress}
        call_with_options(classifier.fit, X, _y(X, labels), **options)


def partial_fit(parts: Parts, batch: Batch, classes: Any) -> Parts:
    vectorizer, classifier, label_names, *_ = parts
    is_first = not (parts.counts or hasattr(classifier, "classes_"))
    counts = parts.counts or (is_first and counts_add_up(vectorizer, classifier))
    if counts and not batch.targets.multilabel:
        return _count(parts, batch)
    given = getattr(vectorizer, "vocabulary", None)
    has_columns = hasattr(vectorizer, "n_features") or given is not None
    if not (has_columns and hasattr(classifier, "partial_fit")):
        raise ValueError(
            "partial_fit needs CountVectorizer with naive Bayes and one label per text in labels, "
            "not pruned and saved; "
            "or HashingVectorizer or a fixed vocabulary, with a classifier that has "
            f"partial_fit. This model has {type(vectorizer).__name__} and "
            f"{type(classifier).__name__}. Use fit, or pass such parts."
        )
    texts, targets = batch.texts, batch.targets
    if not is_first and batch.as_lists != (label_names is not None):
        raise ValueError("Pass lists of labels in every batch or in none.")
    if getattr(vectorizer, "use_idf", False):  # the IDF is that of the texts so far
        texts = list(texts) if iter(texts) is texts else texts
        vectorizer = copy.copy(vectorizer).partial_fit(texts)
    X = vectorizer.transform(texts)

    known = (targets if classes is None else encode_labels(list(classes), name="classes")).classes
    if batch.as_lists:
        label_names = known if label_names is None else label_names
        present = np.zeros((len(targets.codes), len(label_names)), bool)
        present[:, encode_labels(targets.classes, classes=label_names).codes] = targets.codes
        targets, known = Labels(label_names, present), np.arange(len(label_names))
    y, options = _y(X, targets), {"sample_weight": batch.sample_weight}
    if is_first:
        call_with_options(classifier.partial_fit, X, y, known, **options)
    elif hasattr(classifier, "merge") and not np.isin(known, classifier.classes_).all():
        classifier.merge(call_with_options(clone(classifier).fit, X, y, **options))
    else:
        call_with_options(classifier.partial_fit, X, y, **options)
    return Parts(vectorizer, classifier, label_names)


def merge(ours: Parts | None, theirs: Parts | None) -> Parts:
    if not (ours and ours.counts and theirs and theirs.counts):
        raise ValueError(
            "Only fitted models of CountVectorizer and naive Bayes merge, and not once they "
            "have been pruned and saved. Fit one model on both sets of texts."
        )
    if names := differing_parameters(ours.vectorizer, theirs.vectorizer):
        raise ValueError(f"Cannot merge vectorizers that differ in {', '.join(names)}.")
    if repr(ours.classifier) != repr(theirs.classifier):
        raise ValueError(
            f"Cannot merge a model of {theirs.classifier} into one of {ours.classifier}."
        )
    return _with_counts(ours, *theirs.counts)


def caught_up(parts: Parts) -> Parts:
    counts = add_counts(parts.counts, parts.vectorizer)
    return Parts(*counts.fit(parts.vectorizer, parts.classifier), counts=[counts])


def _count(parts: Parts, batch: Batch) -> Parts:
    texts, targets, _, sample_weight, progress = batch
    return _with_counts(parts, ClassCounts.of(*parts[:2], texts, targets, sample_weight, progress))


def _with_counts(parts: Parts, *more: ClassCounts) -> Parts:
    counts = stack_counts([*parts.counts, *more], parts.vectorizer)
    return parts._replace(counts=counts, are_behind=True)


def _y(X: Any, labels: Labels) -> np.ndarray:
    """What a classifier's ``fit`` takes."""
    check_one_label_per_text(X.shape[0], len(labels.codes))
    return labels.codes.astype(np.int8) if labels.multilabel else labels.classes[labels.codes]
