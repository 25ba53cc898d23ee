"""One file for each command, with its flags and its body. `flags.py` and `study_flags.py` have the shared flags."""
