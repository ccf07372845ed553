"""Tables, figures and the HTML page, made from stored records alone.

A new section is a function in a file here, and a line in `CHAPTERS`. It yields blocks, whose files
are named after that line, with a number if there are several. Where it has nothing to show, it
yields nothing.
"""

from collections.abc import Callable, Iterable

from compolab.core.registry import Registry
from compolab.report.blocks import Block
from compolab.report.groups import GroupedResults

CHAPTERS = {
    "Scores": {
        "profile": "compolab.report.profile:profile",
        "tasks": "compolab.report.task_figure:task_chart",
    },
    "Along the sweep": {"sweep": "compolab.report.sweep:sweep"},
    "Length": {
        "longer": "compolab.report.length_generalisation:length_generalisation",
        "length": "compolab.report.length_figure:length_chart",
    },
    "Complexity": {"complexity": "compolab.report.complexity:complexity"},
    "Effects of settings": {"effects": "compolab.report.effects:effects"},
    "Coverage": {
        "thresholds": "compolab.report.thresholds:coverage_needed",
        "frontier": "compolab.report.threshold_figure:threshold_chart",
        "coverage": "compolab.report.coverage_figures:coverage_chart",
        "machine-size": "compolab.report.coverage_figures:machine_size_chart",
    },
    "Ranking": {
        "ranking": "compolab.report.ranking:ranking",
        "comparisons": "compolab.report.comparisons:comparisons",
    },
    "All measures": {
        "summary": "compolab.report.summary:summary",
        "test-sets": "compolab.report.breakdowns:test_sets",
        "breakdowns": "compolab.report.breakdowns:breakdowns",
    },
    "Training": {
        "learning-curves": "compolab.report.training_figures:learning_curves_chart",
        "distribution": "compolab.report.training_figures:distribution_chart",
    },
    "Where it went wrong": {
        "errors": "compolab.report.error_figures:error_rates_chart",
        "machine-errors": "compolab.report.machine_figure:machine_charts",
    },
    "What was learned": {"extraction": "compolab.report.extraction:extraction"},
    "Runs and wrong predictions": {"runs": "compolab.report.runs:runs"},
    "Notes": {"caveats": "compolab.report.caveats:caveats"},
}
"""The table of contents, with the sections of each chapter."""

SECTIONS: Registry[Callable[[GroupedResults], Iterable[Block]]] = Registry(
    "section", {name: place for chapter in CHAPTERS.values() for name, place in chapter.items()}
)
