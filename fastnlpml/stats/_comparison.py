"""The result of comparing systems."""

from dataclasses import dataclass
from typing import Any

from fastnlpml.metrics._metric import Metric
from fastnlpml.stats._estimate import Estimate
from fastnlpml.stats._table import Table, interval_cell, name_cell, number_format


@dataclass(frozen=True)
class ComparedSystem:
    """One system of a ``Comparison``."""

    estimate: Estimate
    difference: Estimate
    p_value: float
    uncorrected_p_value: float


class Comparison(Table[ComparedSystem]):
    """What ``compare`` returns: a mapping from each system's name to its entry, in order.

    An entry has ``estimate``, its score; ``difference``, that score minus the first system's; and
    ``p_value`` and ``uncorrected_p_value``. The first system's are 0, 1 and 1. The whole prints as
    a table, and has ``to_markdown``, ``to_latex`` and ``to_json``.

    Attributes
    ----------
    metric : Metric
    signature : str
        The metric and the test, with their settings.

    Examples
    --------
    >>> from fastnlpml import stats
    >>> result = stats.compare("accuracy", [0, 1, 1], {"a": [0, 1, 0], "b": [0, 1, 0]})
    >>> list(result), result["b"].difference.value, result["b"].p_value
    (['a', 'b'], 0.0, 1.0)
    """

    def __init__(
        self, entries: dict[Any, ComparedSystem], metric: Metric, settings: dict[str, Any]
    ) -> None:
        super().__init__(entries, metric.signature, settings)
        self.metric = metric

    def _cells(self) -> list[list[str]]:
        spec = "z" + number_format(max(abs(entry.estimate.value) for entry in self.values()))
        corrected = self._settings["correction"] and len(self) > 2
        interval, p = self._interval_header(), "p (Holm)" if corrected else "p"
        rows = [["system", str(self.metric.name), interval, "difference", interval, p]]
        for name, entry in self.items():
            score, difference = entry.estimate, entry.difference
            row = [name_cell(name), format(score.value, spec), interval_cell(score, spec)]
            versus = [
                format(difference.value, "+" + spec),
                interval_cell(difference, "+" + spec),
                f"{entry.p_value:.4f}" if entry.p_value >= 1e-4 else "<0.0001",
            ]
            rows.append(row + (versus if len(rows) > 1 else ["baseline", "", ""]))
        return rows

    def _record(self) -> dict[str, Any]:
        systems = [{"name": name, **vars(entry)} for name, entry in self.items()]
        return {"metric": self.metric.name, "systems": systems}
