"""Compiled loops that train recurrent networks on a CPU, on batches without any padding.

They work on NumPy arrays and know nothing of PyTorch. `functions` joins them to autograd.
"""
