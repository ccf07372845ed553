"""A user's own learner, mixer or task: finding it, importing it, and calling it."""
