"""How an index reads its documents and queries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from fastnlpml._checks import check_choice
from fastnlpml._storage import Record
from fastnlpml._tokens import (
    TOKENIZERS,
    Analyzer,
    Block,
    Strings,
    Tokenised,
    Tokens,
    Unicode,
    analyzer_for,
    analyzer_state,
    as_token_list,
    read_analyzer,
    sentence_blocks,
    snowball,
)
from fastnlpml.retrieve._kernels import add_bigrams

_LONGEST_WORD = 12  # in characters: of the given tokens that are sought in a query without spaces


class Settings(NamedTuple):
    """The parameters that cannot change after a fit."""

    tokenizer: Any
    stop_words: frozenset[str]
    stemmer: Any


@dataclass(frozen=True)
class IndexAnalyzer(Analyzer):
    """It also takes lists of tokens."""

    # In scripts without spaces, pairs of characters are terms too, as in Lucene's CJK filter.
    bigrams: bool = False
    # There, strings and given tokens make different terms. A query gets both kinds.
    is_of_queries: bool = False

    @cached_property
    def of_queries(self) -> Self:
        return replace(self, is_of_queries=self.bigrams)

    @classmethod
    def of(cls, settings: Settings, texts: Any) -> Self:
        tokenizer = settings.tokenizer
        if callable(tokenizer):
            return cls._over(Analyzer(analyze=partial(_tokens_by, tokenizer)), False, settings)
        check_choice(tokenizer, "tokenizer, if not a callable,", ("auto", *TOKENIZERS))
        if tokenizer != "auto":
            return cls._over(Analyzer.named(tokenizer), False, settings)
        analyzer = analyzer_for(texts, Analyzer.named("pieces"))
        return cls._over(analyzer, not isinstance(texts, Tokenised), settings)

    @classmethod
    def _over(cls, cutting: Analyzer, bigrams: bool, settings: Settings) -> Self:
        if settings.stemmer is not None:
            snowball(settings.stemmer)  # or raise
        stop_words = {word.lower() if cutting.lowercase else word for word in settings.stop_words}
        if bigrams:
            stop_words |= {"  ".join(word) for word in stop_words if len(word) == 2}
        return cls(
            cutting.cut,
            cutting.lowercase,
            stop_words=tuple(sorted(stop_words)),
            analyze=cutting.analyze,
            unicode=cutting.unicode,
            stemmer=settings.stemmer,
            bigrams=bigrams,
        )

    def blocks(self, texts: Any, name: str = "texts") -> Iterator[Block]:
        if self.analyze or isinstance(texts, Tokenised):
            return super().blocks(texts, name)
        given = self._with_bigrams if self.is_of_queries else None
        return sentence_blocks(texts, self, name, given=given)

    def scan(self, texts: Strings) -> Tokens:
        tokens, longest = super().scan(texts), _LONGEST_WORD if self.is_of_queries else 1
        if not self.bigrams or texts.data.max() < 0xE0:  # each takes three bytes or more
            return tokens
        return Tokens(*add_bigrams(*tokens, self.unicode.table, longest))

    def _with_bigrams(self, given: Tokens) -> Tokens:
        if given.text.max() < 0xE0:
            return given
        pieces = super().scan(Strings.of(given.to_list()))
        text, spans, offsets = add_bigrams(*pieces, self.unicode.table, 0)
        owners = np.arange(len(given.spans)).repeat(np.diff(offsets))
        spans = np.insert(given.spans, owners, spans + len(given.text), axis=0)
        return Tokens(np.append(given.text, text), spans, given.offsets + offsets[given.offsets])

    def saved_state(self) -> dict[str, Any]:
        if self.analyze:
            return {}
        return {"analyzer": analyzer_state(self) | {"bigrams": self.bigrams}}

    @classmethod
    def restore(cls, settings: Settings, state: Record) -> Self:
        if not state.has("analyzer"):  # the tokenizer is a callable, or the file is from 0.1.0
            analyzer = replace(cls.of(settings, ()), unicode=Unicode.PYTHON)
            as_given = tuple(sorted(settings.stop_words))
            return analyzer if analyzer.analyze else replace(analyzer, stop_words=as_given)
        saved = state.record("analyzer")
        return cls._over(read_analyzer(saved), saved.value("bigrams", bool), settings)


def _tokens_by(tokenizer: Callable[[str], Any], text: Any) -> Any:
    if isinstance(text, str | bytes):
        return tokenizer((text.decode() if isinstance(text, bytes) else text).lower())
    tokens = as_token_list(text, "An item of texts")
    return [token.lower() if isinstance(token, str) else token for token in tokens]
