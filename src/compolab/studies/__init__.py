"""Studies: the file, the runs that it expands to, the workers that do them, and their store."""
