"""Networks that give one answer for a whole sequence, by classification or by regression.

`learner` and `presets` do not import PyTorch.
"""
