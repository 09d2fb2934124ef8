"""A probabilistic context-free grammar."""

from collections.abc import Iterable, Sized
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from fastnlpml._arrays import sampling_seed
from fastnlpml._checks import check_flag, check_integer
from fastnlpml._storage import Record, Saveable
from fastnlpml._threads import progress_bar
from fastnlpml._tokens import TokenLists, as_token_list
from fastnlpml._trees import Tree
from fastnlpml.parse._pcfg.cky import best_trees, check_chart_size, fill, n_best_trees
from fastnlpml.parse._pcfg.grammar import Grammar
from fastnlpml.parse._pcfg.notation import read_grammar
from fastnlpml.parse._pcfg.sampling import sample_trees
from fastnlpml.parse._pcfg.treebank import count_rules, estimate

MAX_TREES = 1_000_000  # from one call; a cycle of rules has no end of them
MAX_SAMPLED_WORDS = 100_000  # in one tree; a draw from a grammar that never ends goes this far


class PCFG(Saveable, BaseEstimator):
    """A probabilistic context-free grammar, written out or learned from trees, and its parser.

    Parsing is exact, by the CKY algorithm (Younger, 1967) in logarithms, so no sentence underflows.
    Its time grows with the cube of a sentence's length. Composed and decomposed accents are alike,
    and a tree's words are spelt as they were given.

    All parameters but the last are for `fit`. The first two are the markovisation of Klein and
    Manning (2003). ``horizontal=None, parent=False, unknown_words=False`` gives plain relative
    frequencies. Empty elements (``-NONE-``) are dropped, and any root in the treebank can be one.

    Parameters
    ----------
    horizontal : int or None
        A rule's children are drawn from right to left, each given this many of those drawn
        already. So a phrase can be longer than any in the treebank. None keeps each rule whole.
    parent : bool
        Whether a node's rule depends on its parent's label. So does a tag's word, if under 5% of
        the tag's uses are of words that it had only once.
    unknown_words : bool
        Whether a new word takes the tags of rare words like it: in capitals, digits and hyphens, in
        the usual tag of its lower case, and in its last three letters. Its probability is that of
        its whole class. Words seen up to 20 times borrow a little from their class too. A new "("
        is read as ``-LRB-``, and so on.
    function_labels : bool
        False reads ``NP-SBJ`` and ``NP=2`` as ``NP``. Tags are always kept whole.
    max_chart_bytes : int
        A sentence of n tokens needs 4 · ``n_symbols_`` · (n + 5)² bytes, and is refused if that
        is more. Each thread holds one chart.

    Attributes
    ----------
    n_symbols_ : int
        With those that binarisation and markovisation add.

    Examples
    --------
    >>> grammar = PCFG.from_string('''
    ...     S -> NP 'bark' [0.6] | NP 'chase' NP [0.4]
    ...     NP -> 'dogs' [0.5] | 'cats' [0.5]
    ... ''')
    >>> tree, nothing = grammar.parse([["dogs", "chase", "cats"], ["bark"]])
    >>> print(tree, round(tree.log_prob, 3), nothing)
    (S (NP dogs) chase (NP cats)) -2.303 None
    """

    n_symbols_: int
    _grammar: Grammar

    def __init__(
        self,
        *,
        horizontal: int | None = 1,
        parent: bool = True,
        unknown_words: bool = True,
        function_labels: bool = False,
        max_chart_bytes: int = 2**30,
    ) -> None:
        self.horizontal = horizontal
        self.parent = parent
        self.unknown_words = unknown_words
        self.function_labels = function_labels
        self.max_chart_bytes = max_chart_bytes

    @classmethod
    def from_string(cls, text: str) -> Self:
        """Read rules in NLTK's notation, such as ``VP -> V NP [0.7] | 'sleeps' [0.3]``.

        A rule may be of any length and mix words with symbols. Unary rules may form chains and
        cycles. A symbol's probabilities must sum to 1 within 0.01, and are used as written. The
        start symbol is the first rule's, unless a line says ``%start S``. ``#`` begins a comment,
        and a backslash at the end of a line continues it.

        Unlike in NLTK, a rule written twice has the sum of its probabilities. A rule with no
        probability or no right side is an error, as is a unary cycle that cannot be left. A symbol
        without rules gets a warning, since it is often a word without its quotes.
        """
        return cls()._set_grammar(read_grammar(text))

    def fit(self, trees: Iterable[Tree], y: Any = None, *, progress: bool = False) -> Self:
        """Learn rules and their probabilities from a treebank.

        Examples
        --------
        >>> grammar = PCFG().fit([Tree.from_string("(S (NP-SBJ (N dogs)) (VP (V bark)))")])
        >>> print(grammar.parse([["cats", "bark"]])[0])
        (S (NP (N cats)) (VP (V bark)))
        """
        order = None if self.horizontal is None else check_integer(self.horizontal, "horizontal")
        parent = check_flag(self.parent, "parent")
        unknown_words = check_flag(self.unknown_words, "unknown_words")
        function_labels = check_flag(self.function_labels, "function_labels")
        if isinstance(trees, str) or not isinstance(trees, Iterable):
            raise TypeError(
                f"Expected a list of trees, but got {type(trees).__name__}. Pass [tree] or "
                "fastnlpml.io.read_trees(path); for rules, use PCFG.from_string."
            )
        n_trees = len(trees) if isinstance(trees, Sized) else None
        with progress_bar(check_flag(progress, "progress"), "Counting rules", n_trees) as advance:
            counts = count_rules(trees, function_labels, advance)
        return self._set_grammar(estimate(counts, order, parent, unknown_words))

    def parse(
        self, sentences: Iterable[Iterable[str]], *, progress: bool = False
    ) -> list[Tree | None]:
        """The likeliest tree for each list of tokens, or None where the grammar has none."""
        if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
            raise TypeError(
                f"Expected lists of tokens, but got {sentences!r:.60} for sentences. "
                "For one sentence, pass [text.split()]."
            )
        checked = self._checked(TokenLists.of(sentences, "sentences"))
        return best_trees(self._grammar, checked, check_flag(progress, "progress"))

    def parse_n_best(self, tokens: Iterable[str], *, n: int = 5) -> list[Tree]:
        """One sentence's n likeliest trees, best first, or as many as it has.

        Examples
        --------
        >>> grammar = PCFG.from_string("S -> S S [0.2] | 'a' 'a' [0.3] | 'a' [0.5]")
        >>> [str(tree) for tree in grammar.parse_n_best(["a", "a"])]
        ['(S a a)', '(S (S a) (S a))']
        """
        sentence = self._one_sentence(tokens)
        return n_best_trees(self._grammar, sentence, check_integer(n, "n", 1, MAX_TREES))

    def log_probability(self, tokens: Iterable[str]) -> float:
        """The natural logarithm of the sum over one sentence's trees; -inf if it has none.

        Examples
        --------
        >>> grammar = PCFG.from_string("S -> S [0.5] | 'a' [0.25] | 'b' [0.25]")
        >>> round(grammar.log_probability(["a"]), 3)
        -0.693
        """
        sentence = self._one_sentence(tokens)
        words, offsets = self._grammar.vocabulary.encode(sentence), [0, len(sentence)]
        filled = fill(self._grammar.tables, words, np.array(offsets, np.int64), True)
        return float(filled.log_probs[0])

    def sample(
        self, n: int = 1, *, max_length: int = 200, random_state: Any = None, progress: bool = False
    ) -> list[Tree]:
        """Draw n trees of known words. One with more than ``max_length`` words is drawn again.

        Examples
        --------
        >>> PCFG.from_string("S -> 'a' S [0.5] | 'b' [0.5]").sample(max_length=1)[0].leaves()
        ['b']
        """
        self._check_fitted()
        n = check_integer(n, "n", 0, MAX_TREES)
        max_length = check_integer(max_length, "max_length", 1, MAX_SAMPLED_WORDS)
        seed = int(sampling_seed(random_state))
        with progress_bar(check_flag(progress, "progress"), "Sampling", n) as advance:
            return sample_trees(self._grammar, n, max_length, seed, advance)

    def _set_grammar(self, grammar: Grammar) -> Self:
        self._grammar, self.n_symbols_ = grammar, len(grammar.labels)
        return self

    def _check_fitted(self) -> None:
        if not hasattr(self, "_grammar"):
            raise NotFittedError("This PCFG has no rules yet. Use fit or PCFG.from_string.")

    def _one_sentence(self, tokens: Any) -> list[str]:
        one = TokenLists.of([as_token_list(tokens, "tokens")], "[tokens]")
        return self._checked(one, "The sentence").items

    def _checked(self, sentences: TokenLists, place: str = "sentences[{}]") -> TokenLists:
        self._check_fitted()
        if not set(map(type, sentences.items)) <= {str}:
            sentences.spans()  # names a token that is not a string
            sentences = TokenLists.of([list(map(str, row)) for row in sentences.rows], "sentences")
        limit = check_integer(self.max_chart_bytes, "max_chart_bytes", 1)
        check_chart_size(np.diff(sentences.offsets), len(self._grammar.labels), limit, place)
        return sentences

    def _saved_state(self) -> dict[str, Any]:
        return self._grammar.state()

    def _restore(self, state: Record) -> None:
        self._set_grammar(Grammar.read(state))
