"""The commands' flags. Each imports what it needs when it runs, so that `--help` and `status` start quickly."""
