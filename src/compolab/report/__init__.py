"""Tables, figures and the HTML page, made from stored records alone.

A new section is a function in a file of `sections`, and a line in `CHAPTERS`. It yields blocks, whose files
are named after that line, with a number if there are several. Where it has nothing to show, it
yields nothing.
"""

from collections.abc import Callable, Iterable

from compolab.core.registry import Registry
from compolab.report.blocks import Block
from compolab.report.claims.analysis import Analysis

CHAPTERS = {
    "Scores": {
        "profile": "compolab.report.sections.profile:profile",
        "tasks": "compolab.report.sections.task_figure:task_chart",
    },
    "State size": {"state-size": "compolab.report.sections.state_size:state_sizes"},
    "Along the sweep": {"sweep": "compolab.report.sections.sweep:sweep"},
    "Length": {
        "longer": "compolab.report.sections.length:length_generalisation",
        "length": "compolab.report.sections.length_figure:length_chart",
    },
    "Complexity": {"complexity": "compolab.report.sections.complexity:complexity"},
    "Effects of settings": {
        "undertraining": "compolab.report.sections.undertraining:undertraining",
        "effects": "compolab.report.sections.effects:effects",
    },
    "Coverage": {
        "thresholds": "compolab.report.sections.thresholds:coverage_needed",
        "growth": "compolab.report.sections.growth_figure:growth_chart",
        "frontier": "compolab.report.sections.threshold_figure:threshold_chart",
        "frontier-runs": "compolab.report.sections.coverage_figures:search_chart",
        "coverage": "compolab.report.sections.coverage_figures:coverage_chart",
        "machine-size": "compolab.report.sections.coverage_figures:machine_size_chart",
    },
    "Ranking": {
        "least-data": "compolab.report.sections.least_data:least_data",
        "ranking": "compolab.report.sections.ranking:ranking",
        "comparisons": "compolab.report.sections.ranking:comparisons",
    },
    "All measures": {
        "summary": "compolab.report.sections.summary:summary",
        "test-sets": "compolab.report.sections.breakdowns:test_sets",
        "breakdowns": "compolab.report.sections.breakdowns:breakdowns",
    },
    "Training": {
        "learning-curves": "compolab.report.sections.training_figures:learning_curves_chart",
        "distribution": "compolab.report.sections.training_figures:distribution_chart",
    },
    "Where it went wrong": {
        "errors": "compolab.report.sections.error_figures:error_rates_chart",
        "machine-errors": "compolab.report.sections.machine_figure:machine_charts",
    },
    "What was learned": {"extraction": "compolab.report.sections.extraction:extraction"},
    "Runs and wrong predictions": {"runs": "compolab.report.sections.runs:runs"},
    "Notes": {
        "caveats": "compolab.report.sections.caveats:caveats",
        "fairness": "compolab.report.sections.fairness:fairness",
    },
}
"""The table of contents, with the sections of each chapter."""

SECTIONS: Registry[Callable[[Analysis], Iterable[Block]]] = Registry(
    "section", {name: place for chapter in CHAPTERS.values() for name, place in chapter.items()}
)
