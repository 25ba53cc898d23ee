"""Inference on the machines of a Ray cluster, each with a pool of the same workers."""
