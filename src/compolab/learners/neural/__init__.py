"""Networks, and the one training loop that they share.

Only this package imports PyTorch. `settings`, `vocabulary`, `learner` and `lstm` do not, so
that listing learners or planning a study does not pay for the import.
"""
