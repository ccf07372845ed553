"""Data sets of pairs of token sequences: reading, writing and splitting them."""
