"""The equivalence class problem (arXiv:2605.06882): how long a chain of equalities can a model follow?"""
