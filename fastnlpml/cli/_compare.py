"""``fastnlpml compare``."""

import json
import os
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from fastnlpml.cli import _options as options
from fastnlpml.cli._console import json_line, printable, write_lines


class Test(StrEnum):
    permutation = "permutation"
    bootstrap = "bootstrap"
    mcnemar = "mcnemar"
    sign = "sign"
    t = "t"
    wilcoxon = "wilcoxon"


def compare(
    gold: Annotated[str, Argument(metavar="GOLD", help="The right answers.")],
    systems: Annotated[
        list[str],
        Argument(metavar="SYSTEM...", help="Files of predictions. The first is the baseline."),
    ],
    metric: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Such as accuracy, macro_f1, pearson, bleu, chrf, span_f1 or segmentation_f1. "
            "It decides how the files are read.",
        ),
    ],
    test: Annotated[Test, Option(help="The paired test.")] = Test.permutation,
    reference: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Another reference, for bleu and chrf. Repeatable."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="GOLD's column of answers, if it has columns.")
    ] = None,
    predicted: Annotated[
        str | None, Option(metavar="COLUMN", help="The systems' column, if they have columns.")
    ] = None,
    positive: options.Positive = None,
    settings: options.MetricSettings = None,
    as_json: options.Json = False,
    resamples: options.Resamples = 10_000,
    confidence: options.Confidence = 0.95,
    method: options.IntervalMethod = options.Method.bca,
    seed: options.Seed = 0,
    format: Annotated[
        str | None, Option(metavar="NAME", help="GOLD's format, if its name does not say.")
    ] = None,
    encoding: options.Encoding = "utf-8",
    delimiter: options.Delimiter = None,
    header: options.Header = None,
    quoting: options.Quoting = None,
) -> None:
    """Score files of predictions, and test whether each differs from the first."""
    plan = options.resampling(resamples, confidence, method, seed)
    parameters, metric = options.parse_settings(settings), metric.lower()
    if [gold, *systems, *(reference or ())].count("-") > 1:
        raise ValueError("Only one file can be standard input.")

    from fastnlpml import stats
    from fastnlpml.cli import _scoring as scoring
    from fastnlpml.cli._items import read_items
    from fastnlpml.cli._labels import distinct
    from fastnlpml.cli._source import Source

    kind = scoring.kind_of(metric)
    if reference and kind != "translations":
        raise ValueError(f"--reference goes with --metric bleu or chrf, not {metric}.")
    golds = [
        Source(path, None, label, format, encoding, delimiter, header, quoting)
        for path in (gold, *(reference or ()))
    ]
    sources = [
        Source(path, label=predicted, encoding=encoding, label_flag="--predicted")
        for path in systems
    ]
    answers, outputs, columns = read_items(kind, golds, sources)
    classes = distinct(answers).union(*map(distinct, outputs)) if kind == "labels" else set()
    if columns:
        parameters.setdefault("labels", columns)
    scorer, names = scoring.build_metric(metric, parameters, positive, classes), _names(systems)

    if len(systems) > 1:
        named = dict(zip(names, outputs, strict=True))
        result = stats.compare(scorer, answers, named, test=test.value, progress=True, **plan)
        write_lines(
            [json_line(json.loads(result.to_json()))] if as_json else str(result).split("\n")
        )
        return
    score = stats.confidence_interval(scorer, answers, outputs[0], progress=True, **plan)
    record = {"signature": score.signature, "n_items": len(answers), **plan, "metric": scorer.name}
    record["systems"] = [{"name": names[0], "estimate": scoring.score_record(score)}]
    lines = scoring.score_lines({scorer.name: score})
    lines += [printable(score.signature)] * (score.signature != scorer.name)
    write_lines([json_line(record)] if as_json else lines)


def _names(paths: list[str]) -> list[str]:
    """The paths without the folder that they share. One that is given again is numbered.

    >>> _names(["runs/a/out.txt", "runs/b/out.txt", "runs/a/out.txt"])
    ['a/out.txt', 'b/out.txt', 'a/out.txt (3)']
    """
    ends = [at + 1 for at, mark in enumerate(paths[0]) if mark in (os.sep, os.altsep)]
    shared = max((n for n in ends if len({path[:n] for path in paths}) == 1), default=0)
    return [path[shared:] + f" ({at + 1})" * (path in paths[:at]) for at, path in enumerate(paths)]
