from fastnlpml.lm import NgramLM

SENTENCES = ["the cat sat", "the cat ran", "a 猫 sat"]
QUERIES = ["the cat sat", "a dog ran", ""]


def answers(model):
    return [model.score_samples(QUERIES), model.score_tokens(QUERIES).orders]


MODELS = {
    "NgramLM": (lambda: NgramLM(3, "witten_bell").fit(SENTENCES), answers),
    "NgramLM-characters": (
        lambda: NgramLM(2, "stupid_backoff", unit="character", prune=[0, 1]).fit(SENTENCES),
        answers,
    ),
}
