from fastnlpml.classify import NeuralBagClassifier

TEXTS = ["warm bread", "fresh bread", "late bus", "late train"]

MODELS = {
    "NeuralBagClassifier": (
        lambda: NeuralBagClassifier(dim=3, hidden=2).fit(TEXTS, ["food", "food", "trip", "trip"]),
        lambda model: [model.predict(TEXTS), model.predict_proba(TEXTS).round(2)],
    ),
    "NeuralBagClassifier-pairs": (
        lambda: NeuralBagClassifier(dim=3).fit_pairs(TEXTS[::2], TEXTS[1::2]),
        lambda model: model.transform(["bread", "bus", "unseen"]),
    ),
}
