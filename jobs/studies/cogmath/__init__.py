"""CogMath (ICML 2025, arXiv:2506.04481): a problem is mastered only if nine inquiries into it all pass."""
