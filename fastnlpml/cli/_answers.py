"""One file of `compare`, gold or a system's, as the items of each kind of metric."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import fastnlpml
from fastnlpml._files import error_at, plain_name, shown, unescape_formula
from fastnlpml._scoring import printable
from fastnlpml.cli._console import note
from fastnlpml.cli._data import Data, as_column
from fastnlpml.cli._labels import all_spelled, is_list, some, spelled
from fastnlpml.cli._token_columns import has_records, read_tokens
from fastnlpml.io import DataFile, read_trees

# Columns' names, as `plain_name` spells them, in the order in which they are preferred.
_GOLD = ["label", "gold", "goldlabel", "truelabel", "ytrue", "truth", "actual", "target", "labels"]
_PREDICTED = ["predicted", "prediction", "predictions", "pred", "preds", "predictedlabel", "ypred"]
SCORES = ["probabilities", "probability", "proba", "prob", "confidence", "score"]
_REFERENCE = ["reference", "ref", "target", "translation", "gold", "text", "label"]
_SYSTEM = {
    "translations": [*_PREDICTED, "hypothesis", "hyp", "output", "mt", "translation"],
    "probabilities": [*SCORES, *_PREDICTED],
    "sentences": ["logprobability", *_PREDICTED],
}
ANSWERS = [*_PREDICTED, *SCORES, "logprobability", "perplexity", "hypothesis", "hyp", "output"]
IDS = ["id", "idx", "uid", "guid", "uuid", "qid"]
IDS += [f"{of}id" for of in ("doc", "example", "item", "row", "segment", "sentence", "text")]

_LINK = re.compile(r"(\d{1,9})(?:([-?pP])(\d{1,9})|-(\d{1,9})-([sSpP]))", re.ASCII)


@dataclass
class Answers:
    name: str
    items: list[Any] = field(default_factory=list)
    others: dict[str, list[Any]] = field(default_factory=dict)  # columns that may pair the rows
    groups: list[str] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)  # predicted, beside their probabilities
    by_query: dict[str, Any] | None = None  # of TREC's files
    names: tuple[str, ...] = ()  # of a table's columns
    column: str | int | None = None  # the one that was read; None for bare lines
    is_guess: bool = False  # a system's column was chosen since gold's has such a name

    def ids(self, name: str) -> list[str]:
        return [*map(_id, self.others[name])]

    def place(self, index: int) -> str:
        return f"{self.name}, {'line' if self.column is None else 'row'} {index + 1:,}"


def read_answers(
    data: Data, kind: str, id: str | None, gold: Answers | None, groups: str | None = None
) -> Answers:
    """With ``gold``, the file is a system's. ``groups`` is a column, read if there are columns."""
    if kind == "scores":  # of gold, only the number of rows and their ids matter
        kind = "numbers" if gold else "translations"
    found = Answers(data.name)
    if kind in _FILE_READERS:
        if id is not None:
            raise ValueError("--id pairs the rows of tables, and this metric reads none.")
        found.items = _FILE_READERS[kind](data, found, gold)
        return found
    for file in data.files():
        if kind == "rankings" and "".join(file.top).lstrip()[:1] not in '[{"':
            read = fastnlpml.io.read_run if gold else fastnlpml.io.read_qrels
            found.by_query = (found.by_query or {}) | read(file)
        elif kind != "rankings" and (data.label is not None or _is_table(file, data, kind)):
            _choose_column(found, file, kind, data.label, gold, [id or "", groups or ""])
            _add_rows(found, file, "predicted" if gold else "label", id, groups)
        elif id is not None:
            raise ValueError(f"{file.name} has no columns, so no ids. Drop --id.")
        else:
            _add_lines(found, file, kind)
    found.items = _PARSERS[kind][gold is not None](found)
    if found.labels and kind == "probabilities":
        found.labels = _labels(Answers(found.name, found.labels, column="predicted"))
    if gold and (gold.by_query is None) != (found.by_query is None):
        raise ValueError(
            f"Only one of {gold.name} and {found.name} is in TREC's format. Pass qrels with runs, "
            "or JSON with JSON."
        )
    if found.by_query is not None:
        found.items = _by_judged_query(found, gold) if gold else [*found.by_query.values()]
    return found


def _by_judged_query(run: Answers, qrels: Answers) -> list[Any]:
    """As ``trec_eval -c`` pairs them."""
    ranked, judged = run.by_query or {}, qrels.by_query or {}
    if judged.keys().isdisjoint(ranked):
        raise ValueError(
            f"{run.name} has no query of {qrels.name}: it has {some(ranked)}, and the judgements "
            f"have {some(judged)}."
        )
    if missing := judged.keys() - ranked.keys():
        note(f"{run.name} ranks nothing for {len(missing):,} of the judged queries, which score 0.")
    if unjudged := ranked.keys() - judged.keys():
        note(f"Left out {len(unjudged):,} of the queries of {run.name}, which have no judgements.")
    return [[*ranked.get(query, ())] for query in judged]


def hints(kind: str) -> list[str]:
    return [*_REFERENCE * (kind == "translations"), *_GOLD, *_SYSTEM.get(kind, _PREDICTED), *IDS]


def _is_table(file: DataFile, data: Data, kind: str) -> bool:
    """Answers are often saved one a line, as they are, in a file named .csv or .jsonl."""
    if data.format or file.format in ("parquet", "folders"):
        return file.format != "lines"
    if not (top := [line for line in file.top if line.strip()]):
        return False
    if has_records(file) or (file.format == "jsonl" and top[0].strip()[0] in '{"'):
        return True
    if file.format == "jsonl":
        if kind != "translations" and re.match(r"\[\s*[^\s[{]", "".join(top)):
            return False
        return top[0].strip() == "[" or (kind == "translations" and top[0][0] == "[")
    bare = [re.sub(r'"[^"]*"', "", line) for line in top if line[0] != "["]
    if kind != "translations" and not any(re.search(r"[,;\t|]", line) for line in bare):
        return False
    if not file.format:  # a sentence is no header
        return " " not in top[0].replace(", ", ",") and bool(file.names(*hints(kind)))
    if kind != "translations" or file.names(*hints(kind)):
        return True
    counts = ({len(re.findall(rf"{mark}(?! )", line)) for line in bare} for mark in ",;\t")
    return len(bare) > 1 and any(0 not in one and len(one) == 1 for one in counts)


def _add_lines(found: Answers, file: DataFile, kind: str) -> None:
    lines = [*file.lines()]
    if (file.suffix, file.format) == (".json", "jsonl") and kind != "rankings":
        with suppress(ValueError, RecursionError):  # one array of all the answers
            if isinstance(items := json.loads("".join(lines)), list):
                found.items += items
                return
    if kind != "translations" and file.format in ("csv", "tsv"):
        quoted = (re.fullmatch(r'"(.*)"', line) for line in lines)
        lines = [q[1].replace('""', '"') if q else x for q, x in zip(quoted, lines, strict=True)]
    if lines and kind != "translations" and file.header is not False:
        is_name = plain_name(lines[0]) in hints(kind) and lines.count(lines[0]) == 1
        if file.header or is_name:
            found.names = (lines.pop(0),)
    found.items += lines


def _choose_column(
    found: Answers, file: DataFile, kind: str, given: str | None, gold: Any, taken: list[str]
) -> None:
    """The one that is given, has a usual name, has gold's name, or is the only one left."""
    asked = (str(name) for name in (given, *taken, gold and gold.column) if name)
    found.names = file.names(*hints(kind), *(name for name in asked if not name.isdecimal()))
    names = {plain_name(name): name for name in reversed(found.names)}
    choices, own = _REFERENCE if kind == "translations" else _GOLD, _SYSTEM.get(kind, _PREDICTED)
    if gold:  # a column with the name of gold's may be a copy
        own = [name for name in own if name != plain_name(str(gold.column))]
    choices = ["gold", "text", *choices] if kind == "sentences" and not gold else choices
    choices = [*own, plain_name(str(gold.column)), *choices] if gold else choices
    rest = [*names.keys() - {"", *IDS, *map(plain_name, taken)}]
    chosen = next((name for name in (*choices, *rest * (len(rest) == 1)) if name in names), None)
    found.column = as_column(given, "label" if chosen is None else names[chosen])
    found.is_guess = given is None and chosen not in own


def _add_rows(found: Answers, file: DataFile, key: str, id: str | None, groups: str | None) -> None:
    names, column = [*map(plain_name, found.names)], found.column
    if not names and (has_records(file) or file.format == "folders"):
        key = "label"  # as fastText's lines and folders call theirs
    wanted: dict[str, Any] = {key: column} | ({"id": as_column(id, "")} if id else {})
    beside = [*_PREDICTED, "label"] * (plain_name(str(column)) in SCORES[1:])
    if plain_name(str(column)).endswith("probability"):  # as from `predict --prefix`
        beside.insert(0, plain_name(str(column)).removesuffix("probability") + "predicted")
    if likeliest := next((name for name in beside if name in names), None):
        wanted["labels"] = found.names[names.index(likeliest)]
    # The groups may be a column that is read anyway, such as doc_id.
    by_column = {plain_name(str(one)): name for name, one in wanted.items()}
    grouping = by_column.get(plain_name(groups or ""), "groups")
    wanted = ({grouping: as_column(groups, "")} if groups else {}) | wanted
    for batch in file.batches(**wanted):
        if batch.skipped.get("no label"):
            raise error_at(file.name, None, "some lines have no __label__. Give each one.")
        table = dict(zip(sorted(batch.columns), batch.by_name().items(), strict=True))
        cells = {name: _cells(table[at][1]) for name, at in batch.positions.items()}
        found.items += cells.get(key, ())
        found.labels += cells.get("labels", ())
        found.groups += ("" if x is None else _id(x) for x in cells.get(grouping, ()))
        others = {
            plain_name(name) if batch.names and name else f"unnamed:{at}": own
            for at, (name, own) in reversed(table.items())
            if at != batch.positions.get(key) and (isinstance(own, list) or _may_be_key(own.type))
        }
        for name, own in ({"id": cells.get("id", [])} if id else others).items():
            found.others.setdefault(name, []).extend(_cells(own))


def _may_be_key(kind: Any) -> bool:
    """Of Arrow's types, not lists or times, which are costly to convert."""
    return not (kind.num_fields or str(kind).startswith(("time", "duration")))


def _cells(column: Any) -> list[Any]:
    return column if isinstance(column, list) else column.to_pylist()


def _id(cell: Any) -> str:
    written = spelled(cell if isinstance(cell, int | float | None) else str(cell))
    return unescape_formula(written).strip()


def _cleaned(cell: Any) -> Any:
    if isinstance(cell, list):
        return [one for one in map(_cleaned, cell) if one is not None]
    if not isinstance(cell, str):
        return cell
    return normalize("NFC", unescape_formula(cell).strip()) or None


def _filled(found: Answers) -> list[Any]:
    """To skip a row with no answer would shift the others, or flatter the system."""
    cells = [*map(_cleaned, found.items)]
    while cells and cells[-1] is None and found.column is None:
        cells.pop()
    for index, cell in enumerate(cells):
        if cell is None or cell != cell:
            advice = "Give it an answer, or remove the item from every file."
            if found.column is None:
                advice += " For tokens, use --metric span_f1 or token_accuracy."
            raise ValueError(f"{found.place(index)} is empty. {advice}")
    return cells


def _labels(found: Answers) -> list[Any]:
    cells = _filled(found)
    if all(isinstance(cell, str) and cell.startswith("[") for cell in cells):
        with suppress(ValueError, RecursionError):  # then they are labels in brackets
            cells = [*map(json.loads, cells)]
    if found.column is None and any("\t" in cell for cell in cells if isinstance(cell, str)):
        advice = "Give it one label a line, or name the column with {label} or {predicted}."
        raise error_at(found.name, None, "there are tabs in the lines.", advice)
    try:
        return all_spelled(cells)
    except TypeError:
        raise ValueError(f"{found.name} has a label that is no string, number or list.") from None


def _parser(parse: Callable[[Any], Any], wanted: str) -> Callable[[Answers], list[Any]]:
    def parse_all(found: Answers) -> list[Any]:
        items = []
        for index, cell in enumerate(_filled(found)):
            try:
                items.append(parse(cell))
            except (ValueError, TypeError, KeyError, ArithmeticError, RecursionError):
                problem = f"{found.place(index)}: {shown(str(cell))} is not {wanted}."
                raise ValueError(problem) from None
        return items

    return parse_all


def _number(cell: Any) -> float:
    if not math.isfinite(number := float(cell)):
        raise ValueError(cell)
    return number


def _probabilities(cell: Any) -> Any:
    if isinstance(cell, str) and cell[0] in "[{":
        cell = json.loads(cell)
    if isinstance(cell, dict):
        return {name: _number(value) for name, value in cell.items()}
    cells = cell.split() if isinstance(cell, str) else cell if isinstance(cell, list) else [cell]
    return _number(cells[0]) if len(cells) == 1 else [*map(_number, cells)]


def _token_counts(found: Answers) -> list[Any]:
    """The counts as given, or else each line's words and its end. An empty line has None."""
    top = [line for line in map(str, found.items[:50]) if line.strip()]
    are_texts = found.column is None or plain_name(str(found.column)) == "text"
    if not are_texts or all(re.fullmatch(r"\s*[-+.\deE]+\s*", line) for line in top):
        return _numbers(found)
    return [len(words) + 1 if (words := line.split()) else None for line in _texts(found)]


def _texts(found: Answers) -> list[str]:
    for index, cell in enumerate(found.items):
        if isinstance(cell, list | dict):
            raise ValueError(f"{found.place(index)}: {found.column!r} is not one string.")
    return ["" if cell is None else str(cell) for cell in found.items]


def _links(data: Data, *_: Any) -> list[list[tuple[int, int, bool]]]:
    """Pharaoh format, with whether each link is sure: ``i?j``, ``ipj`` and ``i-j-P`` are not."""
    pairs = []
    for number, line in enumerate((line for file in data.files() for line in file.lines()), 1):
        links = []
        for cell in line.split():
            if not (link := _LINK.fullmatch(cell)):
                advice = "Give each pair a line such as '0-0 1-2', with 1?2 for a possible link."
                raise error_at(data.name, number, f"{cell[:40]!r} is not a link.", advice)
            links.append((int(link[1]), int(link[3] or link[4]), (link[2] or link[5]) in "-sS"))
        pairs.append(links)
    return pairs


def _tagged(data: Data, found: Answers, gold: Answers | None) -> list[tuple[Any, list[Any]]]:
    """Each sentence's words and tags, or raw text and spans. A file of tags alone has no words."""
    items: list[tuple[Any, list[Any]]] = []
    for file in data.files():
        if has_records(file) and not data.format:
            keys = {*re.findall(r'"([\w -]+)":\s*\[', top := "".join(file.top))}  # of lists
            # A system's file may keep gold's answers. Label Studio's `predictions` are not its own.
            own = (key for key in sorted(keys) if plain_name(key) in _PREDICTED and gold)
            key = data.label or (None if "result" in keys else next(own, None))
            if "tokens" in keys and '"text":' not in top:
                columns = file.columns(text="tokens", label=key or "tags")
                if top.count('"tokens":') == 1 and not any(map(is_list, columns["text"])):
                    columns = {name: [own] for name, own in columns.items()}  # one sentence
                if not all(map(is_list, columns["text"] + columns["label"])):
                    raise error_at(file.name, None, "some rows have no list of tokens or of tags.")
                items += zip(columns["text"], all_spelled(columns["label"]), strict=True)
            else:
                items += zip(*fastnlpml.io.read_spans(file, label=key), strict=True)
            found.names = (*keys - {"tokens"},)
            found.is_guess = not key and len(found.names) > 1 and "result" not in keys
            continue
        layout, sentences = read_tokens(file, data.format)
        label = layout.label(data.label) if layout.width > 1 else 0
        word = layout.usual_inputs(label, 1)[0] if layout.width > 1 + layout.numbered else None
        for tokens in sentences:
            words = [] if word is None else [token[word] for token in tokens]
            items.append((words, all_spelled(token[label] for token in tokens)))
    return items


def _words(data: Data, _: Answers, gold: Answers | None) -> list[list[str]]:
    """`predict -o` leaves the raw text beside its words."""
    data.text, data.preferred = data.label, ("predicted", "words") if gold else ()
    return [[*map(printable, words)] for words in data.words()]


def _arcs(data: Data, *_: Any) -> list[list[tuple[int | None, str]]]:
    sentences = (sentence for file in data.files() for sentence in file.treebank())
    return [[(word.head, word.deprel) for word in sentence.words] for sentence in sentences]


def _ranking(cell: str) -> list[str]:
    if not isinstance(documents := json.loads(cell), list):
        raise TypeError(cell)
    return all_spelled(documents)


_numbers = _parser(_number, "a number such as 0.5. For a table, name the column")
# For each kind, how gold's cells are parsed and how a system's are.
_PARSERS: dict[str, tuple[Callable[[Answers], list[Any]], Callable[[Answers], list[Any]]]] = {
    "labels": (_labels, _labels),
    "probabilities": (_labels, _parser(_probabilities, "a probability, as from predict --json")),
    "numbers": (_numbers, _numbers),
    "sentences": (_token_counts, _numbers),
    "translations": (_texts, _texts),
    "rankings": (
        _parser(lambda cell: {**json.loads(cell)}, 'grades such as {"doc1": 2}'),
        _parser(_ranking, 'a ranking such as ["doc2", "doc1"]'),
    ),
}
_FILE_READERS: dict[str, Callable[..., list[Any]]] = {
    "tags": _tagged,
    "links": _links,
    "arcs": _arcs,
    "words": _words,
    "trees": lambda data, *_: read_trees(data.sources, encoding=data.encoding),
}
