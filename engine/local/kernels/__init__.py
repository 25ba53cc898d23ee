"""jostle's own arithmetic for llama.cpp's graphs: the same bits in any batch, and on any processor."""

VERSION = 1
"""Part of every reply's provenance. It goes up with any change to a result's bits or to the packed weights."""
