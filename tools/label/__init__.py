"""`jostle label`: auditing the grader and coding errors, in the terminal or in a spreadsheet."""
