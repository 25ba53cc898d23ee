"""A user's own problems, from a file or from a program."""
