"""A user's own problems, and results that were recorded elsewhere."""
