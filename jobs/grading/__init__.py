"""Grading. Extraction never sees the expected answer, and comparison is exact."""
