"""The main study: each word problem against its own variants, with two stated hypotheses."""
