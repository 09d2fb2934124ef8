"""Saved grammars."""

from fastnlpml.parse import PCFG
from tests.parse.grammar_data import SMALL_TREEBANK, TELESCOPE


def _ask(sentence):
    def ask(model):
        tokens = sentence.split()
        trees = [*model.parse([tokens]), *model.parse_n_best(tokens, n=2)]
        return [[str(tree) for tree in trees], model.log_probability(tokens)]

    return ask


MODELS = {
    "PCFG": (lambda: PCFG().fit(SMALL_TREEBANK), _ask("Kim jumped a fence")),
    "PCFG-written": (lambda: PCFG.from_string(TELESCOPE), _ask("I saw the boy on a hill")),
}
