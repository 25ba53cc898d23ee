"""Benchmarks. Each reports ratios between contenders measured in one run."""
