import inspect
import json
import os
import pickle
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.svm import LinearSVC

import fastnlpml
from fastnlpml._load import _model_class
from fastnlpml.classify import TextClassifier
from fastnlpml.linear import LogisticRegression, SGDClassifier
from fastnlpml.naive_bayes import GaussianNB, MultinomialNB
from fastnlpml.text import Corpus, CountVectorizer, TfidfTransformer, TfidfVectorizer
from tests.samples import zipf_texts
from tests.saving.models import KEPT, LABELS, MODELS, TEXTS, X, leaves

LATEST = sorted({path.stem: path for path in sorted(KEPT.glob("*/*.safetensors"))}.values())


@pytest.fixture
def reloaded(tmp_path):
    def reload(model):
        model.save(tmp_path / "model")
        return fastnlpml.load(tmp_path / "model")

    return reload


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_same_model(name, reloaded, tmp_path):
    fit, ask = MODELS[name]
    loaded = reloaded(reloaded(model := fit()))
    assert (
        leaves(ask(loaded)) == leaves(ask(model)) == leaves(ask(pickle.loads(pickle.dumps(loaded))))
    )
    assert repr(loaded) == repr(model)
    assert {a for a in vars(model) if a.endswith("_")} <= set(vars(loaded))
    assert all(array.flags.c_contiguous for array in load_file(tmp_path / "model").values())


@pytest.mark.parametrize(
    "path", sorted(KEPT.glob("*/*.safetensors")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_files_of_every_format_version_still_give_their_answers(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    expected = [pytest.approx(leaf, 1e-6) if type(leaf) is float else leaf for leaf in expected]
    assert leaves(MODELS[path.stem][1](fastnlpml.load(path))) == expected


def test_every_estimator_can_be_loaded_and_has_a_kept_file():
    exported = (getattr(fastnlpml, name) for name in fastnlpml.__all__)
    packages = filter(inspect.ismodule, exported)
    public = {name: getattr(package, name) for package in packages for name in package.__all__}
    estimators = {
        name
        for name, kind in public.items()
        if isinstance(kind, type) and issubclass(kind, BaseEstimator)
    }
    loadable = set()
    for package, name in product(fastnlpml.__all__, [*public, "__doc__", "_crf"]):
        with suppress(ValueError):
            loadable.add(_model_class(f"{package}.{name}").__name__)
    assert loadable == estimators | {"Corpus", "FastTextClassifier", "Templates"}
    assert estimators <= set(MODELS) <= {path.stem for path in LATEST}


@pytest.mark.parametrize("size", [0, None], ids=["cut short", "as long"])
def test_a_loaded_model_does_not_depend_on_its_file(reloaded, tmp_path, size):
    loaded = reloaded(model := LogisticRegression().fit(X, LABELS))
    (path := tmp_path / "model").write_bytes(bytes(path.stat().st_size)[:size])  # as cp writes
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    loaded.coef_[:] = 0


@pytest.mark.parametrize("path", LATEST, ids=lambda path: path.stem)
def test_a_mapped_model_gives_the_same_answers(path):
    ask = MODELS[path.stem][1]
    assert leaves(ask(fastnlpml.load(path, mmap=True))) == leaves(ask(fastnlpml.load(path)))


def test_a_mapped_model_is_read_only_and_goes_on_learning(tmp_path):
    for model in (SGDClassifier(average=True), GaussianNB(), MultinomialNB(), TfidfTransformer()):
        model.fit(X, LABELS).save(tmp_path / "model")
        mapped = fastnlpml.load(tmp_path / "model", mmap=True)
        ask = "transform" if isinstance(model, TfidfTransformer) else "predict"
        for own in (model, mapped):
            own.partial_fit(X, LABELS)
        assert not (getattr(mapped, ask)(X) != getattr(model, ask)(X)).sum()
    with pytest.raises(ValueError, match="read-only"):
        fastnlpml.load(tmp_path / "model", mmap=True).idf_[:] = 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("name", "mmap", "is_mapped"),
    [("Ridge", None, 0), ("Ridge", True, 1), ("Corpus", None, 1), ("Corpus", False, 0)],
)
def test_what_is_mapped_is_read_only_and_holds_no_file_open(tmp_path, name, mmap, is_mapped):
    """A writable map counts against memory, so one larger than that would be refused."""
    MODELS[name][0]().save(path := tmp_path / os.fsdecode(b"mod\xe8le"))
    loaded = [fastnlpml.load(path, mmap=mmap) for _ in range(20)]
    maps = Path("/proc/self/maps").read_text(errors="surrogateescape").splitlines()
    modes = [line.split()[1][:2] for line in maps if line.endswith(str(path))]
    assert modes == ["r-"] * is_mapped * len(loaded)
    assert path not in [file.resolve() for file in Path("/proc/self/fd").iterdir()]


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        [1.0, 2.0],
        [2**70, 1],
        ["01", "1\0"],
        ["\ud800", "x" * 300],
        [b"a", b"b"],
        np.array([1, 2], "M8[D]"),
    ],
    ids=ascii,
)
def test_labels_keep_their_types(reloaded, labels):
    model = MultinomialNB().fit(X[1:3], labels)
    assert repr(reloaded(model).predict(X)) == repr(model.predict(X))


def test_parameters_keep_their_values(reloaded):
    words = {f"w{n}é": n for n in range(100)}
    for vectorizer in (
        CountVectorizer(vocabulary=words, stop_words=frozenset({"a"}), dtype=float),
        TfidfVectorizer(vocabulary=list(words), min_df=np.int64(1), dtype=np.dtype("float32")).fit(
            TEXTS
        ),
    ):
        assert reloaded(vectorizer).get_params() == vectorizer.get_params()
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    for source in (np.random.RandomState(1), np.random.default_rng(1)):
        model = LogisticRegression(C=np.inf, l1_ratio=None, random_state=source).fit(
            frame.iloc[[0, 0]], [0, 1]
        )
        loaded = reloaded(model.sparsify())
        assert (loaded.C, loaded.random_state.bytes(8)) == (np.inf, source.bytes(8))
        assert (type(loaded.coef_), list(loaded.feature_names_in_)) == (
            type(model.coef_),
            ["a", "b", "c"],
        )


def test_a_loaded_model_goes_on_learning(reloaded):
    texts, labels = zipf_texts(600, 8)
    for vectorizer in (
        TfidfVectorizer(ngram_range=(1, 2), max_features=10**6),
        TfidfVectorizer(vocabulary=["wé1"]),
    ):
        parts = [reloaded(clone(vectorizer).fit(texts[at : at + 250])) for at in (0, 250)]
        found = parts[0].merge(parts[1]).partial_fit(texts[500:])
        np.testing.assert_array_equal(found.idf_, vectorizer.fit(texts).idf_)
    model = TextClassifier(CountVectorizer(), MultinomialNB())
    found = reloaded(clone(model).fit(texts[:9], labels[:9])).partial_fit(texts[9:], labels[9:])
    np.testing.assert_array_equal(
        found.predict_proba(texts), model.fit(texts, labels).predict_proba(texts)
    )
    for kind, attribute in ((GaussianNB, "var_"), (TfidfTransformer, "idf_")):
        found = reloaded(kind().fit(X, LABELS)).partial_fit(X, LABELS)
        np.testing.assert_allclose(
            getattr(found, attribute), getattr(kind().fit(np.r_[X, X], LABELS * 2), attribute)
        )


@pytest.mark.parametrize("ngram_range", [(1, 1), (1, 2), (2, 2)])
def test_pruned_terms_are_nowhere_in_the_file(reloaded, tmp_path, ngram_range):
    texts, vectorizer = (
        ["kept words hunter2secret", "kept words"],
        CountVectorizer(min_df=2, ngram_range=ngram_range),
    )
    for model in (clone(vectorizer), TextClassifier(vectorizer, MultinomialNB())):
        loaded = reloaded(model.fit(texts, [0, 1]))
        content = (tmp_path / "model").read_bytes()
        assert b"kept" in content
        assert b"hunter2" not in content
        with pytest.raises(ValueError, match="pruned"):
            loaded.partial_fit(texts, [0, 1])
        with pytest.raises(ValueError, match="pruned"):
            model.merge(loaded)


def test_a_part_of_a_corpus_holds_only_its_own_words(tmp_path):
    Corpus.from_texts(["hunter2secret", "kept"])[1:].save(tmp_path / "part")
    assert b"hunter2" not in (tmp_path / "part").read_bytes()


class Subclass(CountVectorizer):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            CountVectorizer(tokenizer=str.split),
            r"CountVectorizer\.tokenizer: it is the callable 'str\.split'",
        ),
        (
            TextClassifier(CountVectorizer(preprocessor=lambda text: text)),
            r"vectorizer\.preprocessor.*lambda",
        ),
        (TextClassifier(classifier=LinearSVC()), r"TextClassifier\.classifier.*LinearSVC"),
        (Subclass(), "Cannot save Subclass"),
    ],
)
def test_code_is_refused_by_name(tmp_path, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(TEXTS, LABELS).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", [CountVectorizer(), MultinomialNB(), TextClassifier()])
def test_an_unfitted_model_is_refused(tmp_path, model):
    with pytest.raises(NotFittedError):
        model.save(tmp_path / "model")
