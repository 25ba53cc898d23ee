"""Reading users' files as people really save them. What is ambiguous is refused, with file, line and cause."""
