import pickle
import random

import numpy as np
import pytest

from fastnlpml._tokens import TokenLists
from fastnlpml.parse import DependencyParser
from fastnlpml.parse._dependency.features import ATOMS, move_templates, relation_templates
from fastnlpml.parse._dependency.kernels import Model, Training, parse_sentences
from fastnlpml.parse._dependency.model import _NO_TRAINING
from fastnlpml.parse._dependency.training import read_arcs
from tests.annotate.treebank_data import ARCS, TOKENS
from tests.equivalence import assert_equivalent, on_each_thread_count


def random_tree(n, rng):
    """Most of these have arcs that cross."""
    order, arcs = rng.sample(range(n), n), [(0, "root")] * n
    for at, word in enumerate(order[1:], 1):
        arcs[word] = (rng.choice(order[:at]) + 1, rng.choice("abcde"))
    return arcs


@pytest.mark.parametrize("exploration", [None, 0.0, 0.9])
def test_parsing_and_learning_match_the_reference(exploration):
    rng, numbers = random.Random(0), np.random.default_rng(0)
    trees = TokenLists.of([random_tree(n, rng) for n in (1, 0, 2, 5, 9, 24, 7, 6)], "arcs")
    *gold, names = read_arcs(trees)
    barred = np.array([[name == "root" for name in names], [name != "root" for name in names]])
    weights = numbers.integers(-3, 4, 4000).astype(np.int16)
    salts = numbers.integers(-(2**63), 2**63, len(ATOMS)) | 1
    model = Model(weights, move_templates(), relation_templates(), barred.astype(np.int64), salts)
    training = _NO_TRAINING
    if exploration is not None:
        training = Training(*gold, np.zeros(4000, np.float32), 0.5, 5.0, 0.2, exploration, 3)
    columns = numbers.integers(5, size=(len(trees.items), 4), dtype=np.uint32)
    outputs = np.zeros((2, len(columns)), np.int32)
    assert_equivalent(
        parse_sentences, columns, trees.offsets, np.arange(8), model, training, *outputs
    )


def test_it_learns_crossing_arcs():
    rng = random.Random(0)
    trees = [random_tree(rng.randint(1, 7), rng) for _ in range(30)]
    sentences = [[f"{n}-{at}" for at in range(len(tree))] for n, tree in enumerate(trees)]
    assert DependencyParser(max_iter=40).fit(sentences, trees).score(sentences, trees) > 0.97


def test_the_output_is_always_one_tree():
    rng = random.Random(1)
    sentences = [rng.choices("abcdef", k=n) for n in [*range(30), 4000]]
    parser = DependencyParser(max_iter=1).fit(
        sentences[:30], [random_tree(n, rng) for n in range(30)]
    )
    first, *others = on_each_thread_count(lambda: parser.predict(sentences * 3))
    assert others == [first, first]
    read_arcs(TokenLists.of(first, "predicted"))  # raises unless each is a tree
    assert all((head == 0) == (name == "root") for tree in first for head, name in tree)
    assert pickle.loads(pickle.dumps(parser)).predict(sentences) == first[:31]


@pytest.mark.parametrize(
    ("arcs", "message"),
    [
        ([(0, "a"), (0, "b")], "2 words with the head 0"),
        ([(1, "a"), (0, "b")], "cycle"),
        ([(3, "a"), (0, "b")], "has the head 3"),
        ([(0, "a")], r"sentences\[1\] has 2 tokens, but arcs\[1\] has 1"),
        ([2, 0], r"arcs\[1\]\[0\] is 2"),
    ],
)
def test_bad_trees_are_named(arcs, message):
    with pytest.raises((ValueError, TypeError), match=message):
        DependencyParser().fit(TOKENS, [ARCS[0], arcs])


def test_tokens_need_the_columns_of_training():
    with pytest.raises(TypeError, match=r"sentences\[0\]\[0\].*tuple of 2 strings"):
        DependencyParser().fit(TOKENS, ARCS).predict([["dogs"]])


def test_heads_may_be_digits_wherever_arcs_are_taken():
    arcs = [[(str(head), relation) for head, relation in tree] for tree in ARCS]
    assert DependencyParser().fit(TOKENS, arcs).score(TOKENS, arcs) == 1
