"""A run, from what was asked for to its result. `runner.run` shows the whole path."""
