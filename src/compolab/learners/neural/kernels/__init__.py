"""Compiled loops that train networks on a CPU without computing anything on padding.

They work on NumPy arrays. `operations` makes layers of them, and the files named `functions` join
those to autograd.
"""
