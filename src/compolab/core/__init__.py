"""Errors, seeds, files, settings and registries: what every other package needs."""
