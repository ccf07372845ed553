"""Metrics, coverage and intervals: pure functions of plain sequences."""
