"""Inference on this machine: a pool of llama.cpp worker processes."""
