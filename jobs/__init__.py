"""The studies, and the libraries that they are built from. Knows no socket and no table."""
