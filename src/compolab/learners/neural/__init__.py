"""Networks, and the one training loop that they share.

Only this package imports PyTorch. Its learners and their settings do so only when they are
fitted or loaded, so that listing them or planning a study does not pay for the import.
"""
