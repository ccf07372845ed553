"""Extracting the transducer that a model computes, from its predictions alone.

In `extracting`, `learning` finds the machine by asking the `questions` that it is unsure of, and
`checking` sets it against a reference machine. `record` holds what both found.
"""
