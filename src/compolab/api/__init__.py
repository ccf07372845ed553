"""The functions that Python users call. Each command is a thin layer over one of them."""

from compolab.api.auditing import audit, score
from compolab.api.data import available, generate, interpret, read_pairs
from compolab.api.studies import frontier, load_results, run_study, write_report
from compolab.api.training import train
from compolab.core.errors import CompolabError
from compolab.learners import make_learner
from compolab.learners.conformance import check_learner
from compolab.learners.loading import load_model

__all__ = [
    "CompolabError",
    "audit",
    "available",
    "check_learner",
    "frontier",
    "generate",
    "interpret",
    "load_model",
    "load_results",
    "make_learner",
    "read_pairs",
    "run_study",
    "score",
    "train",
    "write_report",
]
