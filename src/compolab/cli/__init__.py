"""The command line: parsing and printing, and no logic that a Python caller would miss."""
