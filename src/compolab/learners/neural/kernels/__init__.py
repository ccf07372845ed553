"""Compiled loops that train networks on a CPU without computing anything on padding.

They work on NumPy arrays and know nothing of PyTorch. `functions` and `recurrent_functions` join
them to autograd.
"""
