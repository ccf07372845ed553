"""The functions that Python users call, and the few more that the command line is a thin layer over."""
