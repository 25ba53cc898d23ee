"""The command line, the wiring of a run, and the benchmarks."""
