"""The studies, grading, and readers of users' files. Knows no socket and no table."""
