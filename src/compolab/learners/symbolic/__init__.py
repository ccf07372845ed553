"""Learners that return a transducer: OSTIA, in its classic order and by evidence.

`ostia` holds the learners, and does not import Numba. They run `search`, which chooses among the
compiled strategies of `merging`, each of which `folding` states in a `prefix_tree`.
"""
