"""Word classes and vectors as a tagger's features."""

import functools
import pickle

import numpy as np
import pytest
from sklearn.base import clone

import fastnlpml
from fastnlpml.sequence import CRF, GreedyTagger, PerceptronTagger, Templates
from fastnlpml.words import WordClusters, WordVectors
from tests import corpora
from tests.words.words_data import planted


def learn(sentences, n_clusters, dim):
    return {
        "word_classes": WordClusters(n_clusters, lowercase=True).fit(sentences).to_dict(),
        "word_vectors": WordVectors(dim, window=1, min_count=2).fit(sentences).to_dict(),
    }


@functools.cache
def planted_mappings():
    return learn(planted(4000)[0], 5, 5)


@pytest.mark.parametrize("kind", [CRF, PerceptronTagger, GreedyTagger])
@pytest.mark.parametrize("name", ["word_classes", "word_vectors"])
def test_they_help_every_tagger_on_little_data(kind, name, tmp_path):
    train, test = planted(60, seed=1), planted(200, seed=2)
    features = Templates.preset("pos", **{name: planted_mappings()[name]})
    model = clone(kind(features)).fit(*train)
    assert model.score(*test) > kind("pos").fit(*train).score(*test) + 0.1
    model.save(tmp_path / "tagger")
    for copy in (fastnlpml.load(tmp_path / "tagger"), pickle.loads(pickle.dumps(model))):
        assert copy.features == features
        assert copy.predict([*test[0], []]) == [*model.predict(test[0]), []]


def test_they_help_with_english_parts_of_speech():
    (sentences, tags), test = corpora.ewt("train"), corpora.ewt("dev")
    few, mappings = (sentences[::100], tags[::100]), learn(sentences, 100, 50)
    plain = CRF("pos", c2=0.1).fit(*few).score(*test)
    for name, mapping in mappings.items():
        features = Templates.preset("pos", **{name: mapping})
        assert CRF(features, c2=0.1).fit(*few).score(*test) > plain + 0.01, name


@pytest.mark.parametrize("c1", [0, 1])
def test_vectors_act_as_given_features_do(c1):
    vectors = {
        word: [0, *row] for word, row in list(planted_mappings()["word_vectors"].items())[::2]
    }
    (train, tags), test = planted(40, seed=1), [[w.upper() for w in planted(1)[0][0]], ["new"]]

    def given(sentences):
        return [[{"U": w, "vector": vectors.get(w.lower(), [])} for w in row] for row in sentences]

    ours = CRF(Templates.parse("U:%x[0,0]\nB", word_vectors=vectors), c1=c1, tol=1e-7)
    theirs = CRF(c1=c1, tol=1e-7).fit(given(train), tags)
    found = ours.fit(train, tags).predict_marginals(test)
    for row, expected in zip(found, theirs.predict_marginals(given(test)), strict=True):
        assert row == [pytest.approx(token, abs=1e-3) for token in expected]
    names = [[name for name, *_ in model.strongest_weights(3)] for model in (ours, theirs)]
    assert names[0] == names[1]
    assert names[0][0].startswith("vector:")
    assert ours.predict([]) == []


def test_a_preset_alone_is_its_name():
    X, tags = [[("a", "D"), ("cat", "N")]], [["B", "I"]]
    spelled = CRF(Templates.preset("chunk", n_columns=2)).fit(X, tags)
    assert spelled.strongest_weights(500) == CRF("chunk").fit(X, tags).strongest_weights(500)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"word_classes": WordClusters()}, TypeError, "to_dict"),
        ({"word_vectors": WordVectors()}, TypeError, "to_dict"),
        ({"word_vectors": {}}, ValueError, "one or more vectors"),
        ({"word_vectors": {"a": [1], "b": [1, 2]}}, ValueError, "all as long"),
        ({"word_vectors": {"a": ["x"]}}, ValueError, "of numbers"),
        ({"word_vectors": {"a": np.zeros(5000)}}, ValueError, "5,000 dimensions"),
        ({"word_vectors": {"a": [1], "b": [np.nan]}}, ValueError, r"word_vectors\['b'\]"),
    ],
)
def test_bad_mappings(arguments, error, message):
    with pytest.raises(error, match=message):
        Templates.preset("pos", **arguments)


def test_a_words_own_entry_comes_before_that_of_another_case():
    for name, values in (("word_classes", (1, 2)), ("word_vectors", ([1, 0], [0, 1]))):
        features = Templates.preset("pos", **{name: dict(zip(("Us", "us"), values, strict=True))})
        weights = CRF(features).fit([["Us"], ["us"]], [["N"], ["P"]]).strongest_weights(999)
        wanted = "vector:1" if name == "word_vectors" else "U list[0,0,classes]=2"
        assert any(row[:2] == (wanted, "P") and row[2] > 0 for row in weights)
