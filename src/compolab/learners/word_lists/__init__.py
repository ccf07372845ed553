"""Learners for real word lists, which have exceptions and never show every case."""
