"""Tables, figures and the HTML page, made from stored records alone.

A new section is a function in a file here, and a line in `SECTIONS`. It yields blocks, whose files
are named after that line, with a number if there are several.
"""

from collections.abc import Callable, Iterable

from compolab.core.registry import Registry
from compolab.report.blocks import Block
from compolab.report.groups import GroupedResults

SECTIONS: Registry[Callable[[GroupedResults], Iterable[Block]]] = Registry(
    "section",
    {
        "trends": "compolab.report.findings:trends",
        "profile": "compolab.report.profile:profile",
        "longer": "compolab.report.length_generalisation:length_generalisation",
        "summary": "compolab.report.summary:summary",
        "effects": "compolab.report.effects:effects",
        "thresholds": "compolab.report.thresholds:coverage_needed",
        "comparisons": "compolab.report.comparisons:comparisons",
        "test-sets": "compolab.report.breakdowns:test_sets",
        "breakdowns": "compolab.report.breakdowns:breakdowns",
        "complexity": "compolab.report.complexity:complexity",
        "frontier": "compolab.report.threshold_figure:threshold_chart",
        "tasks": "compolab.report.task_figure:task_chart",
        "coverage": "compolab.report.figures:coverage_chart",
        "machine-size": "compolab.report.figures:machine_size_chart",
        "distribution": "compolab.report.figures:distribution_chart",
        "learning-curves": "compolab.report.figures:learning_curves_chart",
        "length": "compolab.report.figures:length_chart",
        "errors": "compolab.report.error_figures:error_rates_chart",
        "machine-errors": "compolab.report.error_figures:machine_charts",
        "wrong": "compolab.report.errors:wrong_examples",
        "machines": "compolab.report.run_tables:learned_machines",
        "runs": "compolab.report.run_tables:runs",
        "cautions": "compolab.report.findings:cautions",
    },
)
