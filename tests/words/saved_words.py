"""Saved word clusters and vectors, and a tagger that uses such mappings."""

from fastnlpml import sequence, words

TEXTS = ["a cat sat", "the dog sat", "the cat ran", "a dog ran far", "the cat sat down"]
FEATURES = {
    "word_lists": {"classes": {"a": 0, "the": 0, "cat": 1}},
    "word_vectors": {"cat": [1.0, 0], "dog": [0.9, 0], "sat": [-1.0, 0]},
}

MODELS = {
    "WordClusters": (
        lambda: words.WordClusters(3).fit(TEXTS),
        lambda model: [model.labels_, model.perplexity(["the dog ran away"])],
    ),
    "WordVectors": (
        lambda: words.WordVectors(4, min_count=1, subsample=None).fit(TEXTS),
        lambda model: [round(model.similarity("Cat", word), 3) for word in ("dog", "ran")],
    ),
    "crf-with-word-vectors": (
        lambda: sequence.CRF(
            sequence.Templates.parse("U:%list[0,0,classes]\nB", **FEATURES), c2=0.1
        ).fit([["a", "cat", "sat"]], [["D", "N", "V"]]),
        lambda model: model.predict([["The", "dog", "sat"], ["dog"]]),
    ),
}
