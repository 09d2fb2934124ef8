"""Small grammars and treebanks, and the GUM treebank."""

import functools

from fastnlpml.io import read_trees
from fastnlpml.parse import Tree
from tests import corpora

TELESCOPE = """
S -> NP VP [1.0]
VP -> V NP [0.55] | V [0.1] | VP PP [0.35]
NP -> Det N [0.5] | NP PP [0.2] | 'I' [0.2] | 'Ana' [0.1]
PP -> P NP [1.0]
V -> 'saw' [0.7] | 'drew' [0.3]
Det -> 'the' [0.6] | 'a' [0.4]
N -> 'boy' [0.5] | 'telescope' [0.3] | 'hill' [0.2]
P -> 'with' [0.6] | 'on' [0.4]
"""

SMALL_TREEBANK = [
    Tree.from_string(text)
    for text in [
        "(S (NP-SBJ (D the) (N dog)) (VP (V barked)))",
        "(S (NP-SBJ (D the) (J big) (J old) (N cat)) (VP (V chased) (NP (D a) (N bird))))",
        "(S (NP-SBJ (P Ana)) (VP (V walked) (NP (D the) (N dog))))",
        "(S (NP-SBJ (P Bo)) (VP (V called) (NP (P Li))))",
    ]
]


@functools.cache
def gum(split, max_length=None):
    trees = read_trees(corpora.path(f"gum_trees/{split}.ptb.xz"))
    return [tree for tree in trees if max_length is None or len(tree.leaves()) <= max_length]
