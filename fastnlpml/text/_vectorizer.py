"""What the vectorizers share: scikit-learn's text parameters, read into an `Analyzer`."""

import re
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_extraction import text as sklearn_text

from fastnlpml._checks import check_choice, check_flag, check_integer
from fastnlpml._protocols import TakesTexts, TermColumns, TermCounter
from fastnlpml._storage import Record, Saveable
from fastnlpml._tokens import (
    CHARACTERS,
    PADDED_WORDS,
    TOKENIZERS,
    Analyzer,
    Strings,
    TokenPattern,
    Tokens,
    Unicode,
    differing_parameters,
    find_tokens,
    read_unicode,
    snowball,
    spans_of,
)

DEFAULT_PATTERN = r"(?u)\b\w\w+\b"
_LONGEST_NGRAM = 2**31 - 1
_OF_TOKENS = ("word", "subwords")  # the analyzers that use the tokenizer
_CHARACTER_CUTS = {"char": CHARACTERS, "char_wb": PADDED_WORDS}


class Vectorizer(TakesTexts, Saveable, BaseEstimator):
    """A subclass may override `decode` or a ``build_`` method, and is then run through it."""

    input: str
    encoding: str
    decode_error: str
    strip_accents: Any
    lowercase: bool
    preprocessor: Any
    tokenizer: Any
    stop_words: Any
    token_pattern: Any
    ngram_range: tuple[int, int]
    analyzer: Any
    binary: bool
    dtype: Any
    stemmer: Any

    _unicode = Unicode.PINNED  # of the named tokenizers; another only in a loaded model
    _derived: dict[str, Any]

    # What is derived from the parameters and the fit is kept in `_derived` until anything is set.
    def __setattr__(self, name: str, value: Any) -> None:
        self.__dict__.pop("_derived", None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in super().__getstate__().items() if name != "_derived"}

    def _remembered(self, name: str, compute: Callable[[], Any]) -> Any:
        try:
            return self.__dict__["_derived"][name]
        except KeyError:
            value = compute()
            self.__dict__.setdefault("_derived", {})[name] = value
            return value

    def _saved_fields(self) -> dict[str, Any]:
        # Outside the fitted state, because hashes and given vocabularies need no fit.
        return super()._saved_fields() | {"unicode": self._unicode.value}

    @classmethod
    def _from_saved(cls, record: Record) -> Self:
        fields = {name: value for name, value in record.fields.items() if name != "unicode"}
        vectorizer = super()._from_saved(Record(fields, record.place))
        vectorizer._unicode = read_unicode(record)
        return vectorizer

    def _pickled_state(self) -> dict[str, Any]:
        return {"unicode": self._unicode.value, "fitted": self._pickled_fit()}

    def _pickled_fit(self) -> dict[str, Any] | None:
        return super()._pickled_state()

    def _unpickle(self, state: dict[str, Any]) -> None:
        self._unicode = read_unicode(Record(state, type(self).__name__))
        if state["fitted"] is not None:
            super()._unpickle(state["fitted"])

    def __term_counter__(self, fitting: bool = False) -> TermCounter:
        raise NotImplementedError

    def __term_columns__(self) -> TermColumns:
        raise NotImplementedError

    def decode(self, doc: Any) -> Any:
        """An item as a string, according to ``input`` and ``encoding``."""
        if self.input != "content":
            doc = Path(doc).read_bytes() if self.input == "filename" else doc.read()
        return doc.decode(self.encoding, self.decode_error) if isinstance(doc, bytes) else doc

    def build_preprocessor(self) -> Callable[[str], str]:
        """A function that lower-cases a text and strips its accents, as the parameters say."""
        rules, lowercase = self._rules(), self.lowercase and not self.preprocessor
        twin = sklearn_text.CountVectorizer(
            preprocessor=self.preprocessor,
            strip_accents=self.strip_accents,
            lowercase=lowercase and rules is Unicode.PYTHON,
        )
        if rules is Unicode.PYTHON:
            return twin.build_preprocessor()
        finish = partial(_chain, twin.build_preprocessor(), rules.compose)
        if not lowercase:
            return finish
        return partial(_chain, partial(_chain, rules.compose, rules.lower), finish)

    def build_tokenizer(self) -> Callable[[str], list[str]]:
        """A function from a preprocessed text to its tokens."""
        if isinstance(self.tokenizer, str):
            return partial(_tokenize, Analyzer.named(self.tokenizer, False, self._unicode))
        if self.tokenizer is not None:
            return self.tokenizer
        return self._pattern().findall

    def _pattern(self) -> re.Pattern[str]:
        try:
            pattern = re.compile(self.token_pattern)
        except (re.error, TypeError) as error:
            raise ValueError(
                f"token_pattern={self.token_pattern!r} is not valid: {error}."
            ) from None
        if isinstance(pattern.pattern, bytes):
            raise TypeError(f"token_pattern must be a string; got {self.token_pattern!r}.")
        if pattern.groups > 1:
            raise ValueError(
                "More than 1 capturing group in token pattern. Use (?:...) for others."
            )
        return pattern

    def get_stop_words(self) -> frozenset[str] | None:
        """The stop words in force."""
        words = self.stop_words
        if words is None or isinstance(words, str):
            chosen = check_choice(words, "stop_words, if not a list,", ("english", None))
            return sklearn_text.ENGLISH_STOP_WORDS if chosen else None
        if not np.iterable(words) or iter(words) is words:
            raise ValueError(f"stop_words must be a list, 'english' or None; got {words!r}.")
        if not all(isinstance(word, str) for word in words):
            raise TypeError("stop_words must hold only strings.")
        return frozenset(words)

    def build_analyzer(self) -> Callable[[Any], list[str]]:
        """A Python function from one item to its terms. The kernels do not go through it."""
        if self.analyzer == "subwords":
            tokens = partial(_chain, self.build_preprocessor(), self.build_tokenizer())
            twin = sklearn_text.CountVectorizer(
                preprocessor=partial(_chain, tokens, " ".join),
                ngram_range=self.ngram_range,
                analyzer="char_wb",
            )
            return partial(_chain, self.decode, twin.build_analyzer())
        by_words, stop_words = self.analyzer == "word", self.get_stop_words()
        tokenizer = self.build_tokenizer() if by_words else None
        if tokenizer and (stemmer := self._stemmer()):
            stemming = Analyzer(
                stop_words=tuple(stop_words or ()), unicode=self._rules(), stemmer=stemmer
            )
            tokenizer, stop_words = partial(_chain, tokenizer, partial(_stem, stemming)), None
        twin = sklearn_text.CountVectorizer(
            preprocessor=None if callable(self.analyzer) else self.build_preprocessor(),
            tokenizer=tokenizer,
            stop_words=self._rules().compose(sorted(stop_words)) if stop_words else None,
            ngram_range=self.ngram_range,
            analyzer=self.analyzer,
        )
        return partial(_chain, self.decode, twin.build_analyzer())

    def _set_stemmer(self, stemmer: str | None) -> None:
        """A subclass that was written for scikit-learn may have a ``stemmer`` of its own."""
        self.stemmer = getattr(self, "stemmer", None) if stemmer is None else stemmer

    def _stemmer(self) -> str | None:
        is_subclass = not type(self).__module__.startswith("fastnlpml.")
        if self.stemmer is None or (is_subclass and not isinstance(self.stemmer, str)):
            return None
        snowball(self.stemmer)  # or raise
        return self.stemmer if self.analyzer == "word" else None

    def _rules(self) -> Unicode:
        """scikit-learn's tokens and characters follow this Python, as they do there."""
        is_named = self.analyzer in _OF_TOKENS and isinstance(self.tokenizer, str)
        return self._unicode if is_named else Unicode.PYTHON

    def _analyzer(self) -> Analyzer:
        return self._remembered("analyzer", self._read_parameters)

    def _read_parameters(self) -> Analyzer:
        self._check_parameters()
        cut = None if callable(self.analyzer) else _CHARACTER_CUTS.get(self.analyzer)
        min_n, max_n = (min(int(n), _LONGEST_NGRAM) for n in self.ngram_range)
        by_words, pattern = self.analyzer == "word", None
        if self.analyzer in _OF_TOKENS and not self._overrides("build_tokenizer"):
            if self.tokenizer is None and self.token_pattern != DEFAULT_PATTERN:
                pattern = TokenPattern.of(self._pattern()) if by_words else None
                # As a string, a token with a space in it could equal an n-gram.
                if pattern and not (max_n > 1 and pattern.can_hold(" ")):
                    cut = TOKENIZERS[None]
            elif not callable(self.tokenizer):
                cut = TOKENIZERS[self.tokenizer]
        if cut is None or self._overrides("build_analyzer"):
            return Analyzer(analyze=self.build_analyzer())

        prepare: Callable[[Any], str] | None = None
        if (
            self.preprocessor
            or callable(self.strip_accents)
            or self._overrides("build_preprocessor")
        ):
            prepare = partial(_chain, self.decode, self.build_preprocessor())
        lowercase, accents = (False, None) if prepare else (self.lowercase, self.strip_accents)
        if not prepare and (self.input != "content" or self._overrides("decode")):
            prepare = self.decode
        return Analyzer(
            cut,
            bool(lowercase),
            min_n,
            max_n,
            stop_words=tuple(sorted(self.get_stop_words() or ())) if by_words else (),
            decode=partial(bytes.decode, encoding=self.encoding, errors=self.decode_error),
            prepare=prepare,
            unicode=self._rules(),
            subwords=self.analyzer == "subwords",
            accents=accents,
            pattern=pattern,
            stemmer=self._stemmer(),
        )

    def _overrides(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not getattr(Vectorizer, method)

    def _check_parameters(self) -> None:
        check_choice(self.input, "input", ("content", "file", "filename"))
        check_choice(self.decode_error, "decode_error", ("strict", "ignore", "replace"))
        choices = {
            "analyzer": (*_OF_TOKENS, *_CHARACTER_CUTS),
            "tokenizer": TOKENIZERS,
            "strip_accents": (None, "ascii", "unicode"),
            "preprocessor": (None,),
        }
        for name, allowed in choices.items():
            if not callable(getattr(self, name)):
                check_choice(getattr(self, name), f"{name}, if not a callable,", allowed)
        check_flag(self.lowercase, "lowercase")
        check_flag(self.binary, "binary")
        if not isinstance(self.ngram_range, tuple | list) or len(self.ngram_range) != 2:
            raise ValueError(f"ngram_range must be (min_n, max_n); got {self.ngram_range!r}.")
        min_n = check_integer(self.ngram_range[0], "The lower boundary of ngram_range", 1)
        check_integer(self.ngram_range[1], "The upper boundary of ngram_range", min_n)
        if not isinstance(self.token_pattern, str | re.Pattern | None):
            raise TypeError(f"token_pattern must be a string or None; got {self.token_pattern!r}.")
        try:
            dtype = np.dtype(self.dtype)
        except (TypeError, ValueError):
            dtype = np.dtype(object)
        if dtype.kind not in "biuf" or dtype == np.float16:
            raise ValueError(f"dtype must be a type of number that SciPy has; got {self.dtype!r}.")

    def _check_same_parameters(self, other: Any) -> None:
        if type(other) is not type(self):
            raise TypeError(
                f"Cannot merge other, a {type(other).__name__}, into a {type(self).__name__}."
            )
        if names := differing_parameters(self, other):
            raise ValueError(f"Cannot merge vectorizers that differ in {', '.join(names)}.")

    def _warn_of_idle_parameters(self) -> None:
        idle: dict[str, Any] = {}
        if self.analyzer == "subwords":
            idle = {"stop_words": None}
        elif self.analyzer != "word":
            idle = {"stop_words": None, "tokenizer": None, "token_pattern": DEFAULT_PATTERN}
        elif self.tokenizer is not None:
            idle = {"token_pattern": DEFAULT_PATTERN}
        if self.analyzer != "word" and isinstance(self.stemmer, str):
            idle["stemmer"] = None
        if callable(self.analyzer):
            idle |= {"preprocessor": None, "ngram_range": (1, 1)}
        for name, default in idle.items():
            if getattr(self, name) is not None and (
                default is None or getattr(self, name) != default
            ):
                overruling = "tokenizer" if self.analyzer == "word" else "analyzer"
                message = f"The parameter {name!r} will not be used with this {overruling!r}."
                warnings.warn(message, stacklevel=4)
        if self._analyzer().stop_words and not isinstance(self.stop_words, str):
            self.build_analyzer()  # which warns of stop words that the tokenizer would cut up


def _chain(first: Callable[[Any], Any], second: Callable[[Any], Any], item: Any) -> Any:
    return second(first(item))


def _tokenize(analyzer: Analyzer, text: str) -> list[str]:
    table = analyzer.unicode.table
    return Tokens(*find_tokens(*Strings.of_one(text), table, analyzer.cut, False)).to_list()


def _stem(analyzer: Analyzer, tokens: Iterable[str]) -> list[str]:
    text, spans = spans_of(list(tokens))
    return analyzer.stem(Tokens(text, spans, np.array([0, len(spans)]))).to_list()
