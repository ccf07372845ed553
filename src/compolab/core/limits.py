"""Limits on what is read and made, well above real use, past which a quick refusal beats a slow crash."""

MOST_FILE_BYTES = 2_000_000_000
MOST_UNPACKED_BYTES = 1_000_000_000
MOST_LINES = 20_000_000
MOST_LINE_CHARACTERS = 1_000_000
MOST_ARCS = 2_000_000
"""In an AT&T file, as they are written."""
MOST_DETERMINISED = 2_000_000
"""Arcs followed while a machine is made deterministic."""
MOST_ROWS = 10_000_000
"""In any setting that counts rows."""
MOST_RUNS = 200_000
MOST_WORKERS = 10_000
