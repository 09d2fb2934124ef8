"""The annotator as an estimator."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastnlpml._arrays import fitting_seed, offsets_from, offsets_of, split_rows
from fastnlpml._checks import check_integer
from fastnlpml._protocols import TakesTexts
from fastnlpml._storage import Record, Saveable
from fastnlpml._threads import map_blocks, progress_bar
from fastnlpml._tokens import TokenLists, Unicode, as_token_list, check_texts, text_list
from fastnlpml.annotate._annotator.edits import Edit
from fastnlpml.annotate._annotator.lemmas import Lemmatizer
from fastnlpml.annotate._annotator.segmenter import (
    TOKEN_BREAK,
    WORD_BREAK,
    Segmenter,
    are_spaced,
    segmenter_jobs,
)
from fastnlpml.annotate._annotator.tagger import N_FOLDS, Lexicon, Tagger, learn_tagger
from fastnlpml.annotate._raw_text import raw_texts, sentence_list
from fastnlpml.annotate._tokenizer.tokens import map_runs, without_collection
from fastnlpml.io import Sentence, Word
from fastnlpml.parse import DependencyParser, read_arcs
from fastnlpml.sequence import CRF, GreedyTagger

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r\r|\u2029")
_NO_SPACE = "SpaceAfter=No"
_CHARACTERS_PER_BLOCK, _WORDS_PER_BLOCK = 26_000, 5_000
_FEW_XPOS = 100
Tag = tuple[str, str, str]  # UPOS, XPOS, features


class Annotator(TakesTexts, Saveable, BaseEstimator):
    """From raw text to CoNLL-U: sentences, tokens, words, tags, features, lemmas and trees.

    It learns all of them from one treebank, and holds no rule of any language. A column that the
    treebank leaves empty stays empty. The parser is trained on tags that were predicted by
    cross-validation, so it knows how far to trust them.

    Parameters
    ----------
    max_iter : int
        The parser's passes over the sentences.
    random_state : int, optional
        Decides the order of the sentences in training. None is a fixed seed.

    Attributes
    ----------
    tags_ : list of (upos, xpos, feats)
        The treebank's tags, commonest first.
    parser_ : parse.DependencyParser or None

    Examples
    --------
    >>> from fastnlpml.io import Sentence, Word
    >>> dogs = Word(1, "Dogs", "dog", "NOUN", head=2, deprel="nsubj")
    >>> bark = Word(2, "bark", "bark", "VERB", head=0, deprel="root")
    >>> model = Annotator().fit([Sentence([dogs, bark])] * 8)
    >>> [(word.lemma, word.upos, word.head) for word in model.predict(["Cats bark"])[0][0].words]
    [('cat', 'NOUN', 2), ('bark', 'VERB', 0)]
    """

    tags_: list[Tag]
    parser_: DependencyParser | None

    def __init__(self, *, max_iter: int = 15, random_state: Any = None) -> None:
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, sentences: Any, y: Any = None, *, progress: bool = False) -> Self:
        """Learn from sentences as `io.read_treebank` gives them. ``y`` is ignored."""
        n_passes = check_integer(self.max_iter, "max_iter", 1)
        seed = int(fitting_seed(self.random_state))
        if not (sentences := sentence_list(sentences, "sentences")):
            raise ValueError("There are no sentences, so there is nothing to learn.")
        arcs, words = _arcs(sentences), [word for one in sentences for word in one.words]
        offsets = offsets_of([sentence.words for sentence in sentences])
        tags = [tag for tag, _ in Counter(word[3:6] for word in words).most_common()]
        code_of = {tag: code for code, tag in enumerate(tags)}
        codes, forms = [code_of[word[3:6]] for word in words], [word.form for word in words]
        lemmas = zip(forms, codes, (word.lemma for word in words), strict=True)
        entries = Counter(entry for entry in lemmas if entry[2] != "_")
        outlines = [_with_features(upos, features, "Case=") for upos, _, features in tags]
        rows, guides = split_rows(forms, offsets), split_rows([outlines[c] for c in codes], offsets)
        upos_of = [tag[0] for tag in tags]
        lexicon, classes = Lexicon.learn(forms, codes, upos_of)

        with progress_bar(progress, "Training", 2 * N_FOLDS + 8) as advance:
            jobs, guesses = learn_tagger(rows, guides, split_rows(classes, offsets), seed, advance)
            guessed = _parser_tags(tags)[:, lexicon.decode(rows, guesses)].tolist()
            tokens = split_rows(list(zip(forms, *guessed, strict=True)), offsets)
            parser = DependencyParser(max_iter=n_passes, random_state=seed)
            # A sentence that has no tree is given as one that has no words.
            parsed = [row if tree else [] for row, tree in zip(tokens, arcs, strict=True)]

            def run(job: Callable[[], Any]) -> Any:
                result = job()
                advance(1)
                return result

            steps: list[Any] = [lambda: parser.fit(parsed, arcs) if any(arcs) else None, *jobs]
            steps += [partial(Lemmatizer.learn, entries, upos_of), *segmenter_jobs(sentences)]
            fitted_parser, coarse, fine, lemmatizer, *parts = map_blocks(run, steps)
        self._keep(Segmenter(*chain(*parts)), Tagger(coarse, fine, lexicon), tags)
        self.parser_, self._lemmatizer = fitted_parser, lemmatizer
        return self

    def _keep(self, segmenter: Segmenter, tagger: Tagger, tags: list[Tag]) -> None:
        # A tagger builds its tables at its first call, which every thread of `predict` would do.
        taggers = tagger.fine, tagger.coarse, segmenter.joiner, segmenter.ender, segmenter.splitter
        map_blocks(lambda one: one is None or one.predict([]), taggers)
        self._segmenter, self._tagger, self.tags_ = segmenter, tagger, tags
        self._columns, self._parser_tags = np.array(tags, object).T.copy(), _parser_tags(tags)

    @without_collection()
    def predict(
        self, texts: Any, *, first_id: int = 1, progress: bool = False
    ) -> list[list[Sentence]]:
        """For each text, a list of its annotated sentences.

        A blank line always ends a sentence, and so does its 500th token. As CoNLL-U requires, the
        output is in composed form (NFC), and each run of white space becomes one space. Texts are
        numbered from ``first_id``, and the second sentence of text 7 has the ``sent_id`` 7-2.

        In place of texts, pass sentences to keep their tokens: `io.Sentence` objects, whose
        comments and MISC are kept too, or lists of words. Each gives a list of one sentence.
        """
        check_is_fitted(self)
        first_id = check_integer(first_id, "first_id")
        items = as_token_list(check_texts(texts), "texts", "texts")
        if items and isinstance(items[0], Sentence | list | tuple | np.ndarray):
            return self._predict_given(items, first_id, progress)
        paragraphs, counts = [], []
        for text in Unicode.PINNED.compose(text_list(items)):
            own = [one for part in _BLANK_LINE.split(text) if (one := " ".join(part.split()))]
            paragraphs += own
            counts.append(len(own))
        task = self._annotate_paragraphs
        annotated = map_runs(task, paragraphs, _CHARACTERS_PER_BLOCK, progress, "Annotating")
        documents = split_rows(annotated, offsets_from(counts))
        return [_numbered(document, at) for at, document in enumerate(documents, first_id)]

    def score(self, sentences: Any, y: Any = None) -> float:
        """The F1 of labelled attachments (LAS) from the raw text of these sentences."""
        from fastnlpml.annotate._evaluation import count_matches

        gold = sentence_list(sentences, "sentences")
        predicted = list(chain.from_iterable(self.predict(raw_texts(gold))))
        shared, *totals = count_matches(gold, predicted)["LAS"].sum(axis=0)
        return float(2 * shared / sum(totals))

    def _predict_given(
        self, items: list[Any], first_id: int, progress: bool
    ) -> list[list[Sentence]]:
        if isinstance(items[0], Sentence):
            given = sentence_list(items, "texts")
        else:
            lists = TokenLists.of(items, "texts")
            lists.spans()  # names a token that is not a string
            given = [Sentence([Word(*pair) for pair in enumerate(row, 1)]) for row in lists.rows]
            for number, sentence in enumerate(given, first_id):
                sentence.comments += [f"# sent_id = {number}-1", f"# text = {sentence.text}"]
        task, n_words = self._annotate_sentences, lambda sentence: len(sentence.words)
        return map_runs(task, given, _WORDS_PER_BLOCK, progress, "Annotating", n_words)

    def _annotate_sentences(self, given: list[Sentence]) -> list[list[Sentence]]:
        old = [word for sentence in given for word in sentence.words]
        offsets = offsets_of([sentence.words for sentence in given])
        new = self._annotate([word.form for word in old], [word.misc for word in old], offsets)
        # Empty nodes belong to the enhanced graph, which is not predicted.
        return [
            [Sentence(words, [*one.comments], [*one.multiword_tokens])] if words else []
            for one, words in zip(given, new, strict=True)
        ]

    def _annotate_paragraphs(self, paragraphs: list[str]) -> list[list[Sentence]]:
        tokens, forms, firsts, splits = self._segmenter.cut(paragraphs)
        notes = np.array([_NO_SPACE, "_"], object)[are_spaced(tokens).view(np.uint8)].tolist()
        words, misc, done, sizes = [], [], 0, np.ones(len(forms), np.int64)
        for at, split in splits.items():
            is_multiword = WORD_BREAK in split
            pieces = split.split(WORD_BREAK if is_multiword else TOKEN_BREAK)
            words += forms[done:at] + pieces
            own = ["_"] * len(pieces) if is_multiword else [_NO_SPACE] * len(pieces)
            misc += notes[done:at] + (own if is_multiword else [*own[1:], notes[at]])
            done, sizes[at] = at + 1, len(pieces)
        places = offsets_from(sizes)
        rows = self._annotate(words + forms[done:], misc + notes[done:], places[firsts])

        starts, stops = tokens.starts[firsts[:-1]].tolist(), tokens.stops[firsts[1:] - 1].tolist()
        sentences = [
            Sentence(row, [f"# text = {tokens.text[start:stop]}"])
            for row, start, stop in zip(rows, starts, stops, strict=True)
        ]
        multiword = np.array([at for at, split in splits.items() if WORD_BREAK in split], np.int64)
        homes = np.searchsorted(firsts, multiword, "right") - 1
        for at, home in zip(multiword.tolist(), homes.tolist(), strict=True):
            first = int(places[at] - places[firsts[home]])
            token = Word(f"{first + 1}-{first + sizes[at]}", forms[at], misc=notes[at])
            sentences[home].multiword_tokens.append(token)
        return split_rows(sentences, np.searchsorted(firsts, tokens.offsets))

    def _annotate(self, forms: list[str], misc: list[str], offsets: np.ndarray) -> list[list[Word]]:
        """The words of each sentence, with every column."""
        codes = self._tagger.tag(split_rows(forms, offsets))
        lemmas = map(self._lemmatizer.lemma, forms, codes)
        numbers = np.array(codes, np.intp)
        heads: Any = repeat(None)
        relations: Any = repeat("_")
        if self.parser_ is not None and forms:
            columns = [forms, *self._parser_tags[:, numbers].tolist()]
            heads, relations = self.parser_.__parse_columns__(columns, offsets)
        ids = (np.arange(len(forms)) + 1 - np.repeat(offsets[:-1], np.diff(offsets))).tolist()
        tags = self._columns[:, numbers].tolist()
        rows = zip(ids, forms, lemmas, *tags, heads, relations, repeat("_"), misc, strict=False)
        return split_rows(list(map(partial(tuple.__new__, Word), rows)), offsets)

    def _saved_state(self) -> dict[str, Any]:
        segmenter, lemmatizer = self._segmenter, self._lemmatizer
        return {
            **vars(segmenter),
            **self._tagger._asdict(),
            "lexicon": self._tagger.lexicon.tags,
            "edits": list(chain(*segmenter.edits)),
            "whole": sorted(segmenter.whole),
            "tags": list(chain(*self.tags_)),
            "lemmas": lemmatizer.lemmas,
            "rules": lemmatizer.rules,
            "parser": self.parser_,
        }

    def _restore(self, state: Record) -> None:
        def table(name: str, width: int) -> list[Any]:
            cells = state.value(name, list)
            is_sound = set(map(type, cells)) <= {str} and len(cells) % width == 0
            state.require(is_sound, f"has bad {name}")
            return list(zip(*[iter(cells)] * width, strict=True))

        def mapping(name: str, kind: type) -> dict[str, Any]:
            found = state.value(name, dict)
            is_sound = set(map(type, found)) <= {str} and set(map(type, found.values())) <= {kind}
            state.require(is_sound, f"has bad {name}")
            return found

        def tagger(name: str, kind: type, allowed: Iterable[int]) -> Any:
            classes = (model := state.value(name, kind)).classes_.tolist()
            state.require(set(classes) <= set(allowed), f"has a {name} with foreign classes")
            return model

        tags, edits = table("tags", 3), list(map(Edit._make, table("edits", 4)))
        segmenter = Segmenter(
            tagger("joiner", CRF, range(4)),
            tagger("ender", CRF, range(4)),
            tagger("splitter", GreedyTagger, range(len(edits))) if state.has("splitter") else None,
            edits,
            mapping("certain", str),
            frozenset(form for (form,) in table("whole", 1)),
            state.value("has_spaces", bool),
        )
        lexicon, codes = mapping("lexicon", int), range(len(tags))
        state.require(all(tag in codes for tag in lexicon.values()), "has a bad lexicon")
        shared = (int(key) for key in lexicon if " " not in key)
        fine = tagger("fine", GreedyTagger, chain(codes, shared))
        upos = [tag[0] for tag in tags]
        self._lemmatizer = Lemmatizer(mapping("lemmas", str), mapping("rules", str), upos)
        self.parser_ = state.value("parser", DependencyParser | None)
        coarse = state.value("coarse", GreedyTagger)
        self._keep(segmenter, Tagger(coarse, fine, Lexicon(lexicon)), tags)


def _arcs(sentences: list[Sentence]) -> list[list[tuple[Any, str]]]:
    """Each sentence's arcs, or none if it has no heads."""
    trees = []
    for at, sentence in enumerate(sentences):
        arcs = [(word.head, word.deprel) for word in sentence.words if word.head is not None]
        if 0 < len(arcs) < len(sentence.words):
            raise ValueError(f"In sentences[{at}], only some of the words have a head.")
        trees.append(arcs)
    if any(trees):
        read_arcs(TokenLists.of(trees, "sentences"))  # names a bad tree before any training
    return trees


def _with_features(tag: str, features: str, *names: str) -> str:
    return "|".join([tag, *(one for one in features.split("|") if one.startswith(names))])


def _parser_tags(tags: list[Tag]) -> np.ndarray:
    """For each tag, the parser's three columns, each finer than the last."""
    upos, xpos, _ = map(set, zip(*tags, strict=True))
    columns = []
    for coarse, fine, features in tags:
        # Some treebanks have no XPOS, and some have one so fine that it is mostly rare.
        is_useful = len(upos) < len(xpos) <= _FEW_XPOS
        kept = ("Case=",) if is_useful else ("Case=", "VerbForm=", "PronType=")
        middle = _with_features(fine if is_useful else coarse, features, *kept)
        columns.append((coarse, middle, f"{coarse}|{features}"))
    return np.array(columns, object).T.copy()


def _numbered(paragraphs: list[list[Sentence]], number: int) -> list[Sentence]:
    """One text's sentences, with the comments that say where each belongs."""
    sentences = list(chain.from_iterable(paragraphs))
    for at, sentence in enumerate(sentences, 1):
        sentence.comments.insert(0, f"# sent_id = {number}-{at}")
    for paragraph in paragraphs:
        paragraph[0].comments.insert(0, "# newpar")
    for sentence in sentences[:1]:
        sentence.comments.insert(0, f"# newdoc id = {number}")
    return sentences
