"""Exact arithmetic: formulas, numbers as a problem writes them, and units of measure."""
