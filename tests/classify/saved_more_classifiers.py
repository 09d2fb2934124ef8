import numpy as np

from fastnlpml import classify, naive_bayes, text

X = np.array([[2, 0, 1], [1, 0, 0], [0, 3, 1], [0, 1, 2], [1, 1, 4]])
QUERIES = np.array([[5, 1, 1], [1, 7, 2], [0, 1, 9]])
TEXTS = ["fast serve", "late goal", "fresh bread", "rain"]
PATHS = ["sport:tennis", "sport:football", "food:baked:bread", "weather"]

MODELS = {
    "CosineNeighborsClassifier": (
        lambda: classify.CosineNeighborsClassifier(3).fit(X, list("aabbc")),
        lambda model: [model.predict(QUERIES), *model.kneighbors(QUERIES)],
    ),
    "SemiSupervisedNB": (
        lambda: classify.SemiSupervisedNB().fit(X, ["a", None, "b", None, None]),
        lambda model: [model.predict(QUERIES), model.predict_proba(QUERIES)],
    ),
    "HierarchicalClassifier": (
        lambda: classify.HierarchicalClassifier(
            classify.TextClassifier(text.CountVectorizer(), naive_bayes.MultinomialNB(alpha=0.1))
        ).fit(TEXTS, PATHS),
        lambda model: [model.predict(TEXTS), model.predict_proba(TEXTS)],
    ),
}
