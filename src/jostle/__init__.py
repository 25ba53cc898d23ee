"""jostle measures how much of a model's math ability survives changes that should not matter.

The public interface is the `jostle` command and the SQL views. Every module below this one is private.
"""
