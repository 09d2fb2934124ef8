"""Confidence intervals, and tests of whether systems differ."""

from typing import TYPE_CHECKING

from fastnlpml._lazy import lazy_exports

if TYPE_CHECKING:
    from fastnlpml.stats._bootstrap import bootstrap, confidence_interval
    from fastnlpml.stats._compare import Comparison, Comparisons, compare
    from fastnlpml.stats._compare import metrics_by_name as metrics_by_name  # for selection
    from fastnlpml.stats._intervals.estimate import Estimate
    from fastnlpml.stats._intervals.wilson import wilson as wilson  # for plots
    from fastnlpml.stats._report import Report, report
    from fastnlpml.stats._runs import Runs
    from fastnlpml.stats._table import data_frame as data_frame  # for selection
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "Comparison",
    "Comparisons",
    "Estimate",
    "Report",
    "Runs",
    "bootstrap",
    "compare",
    "confidence_interval",
    "report",
]
