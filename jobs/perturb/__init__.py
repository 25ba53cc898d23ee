"""Perturbed Chinese word problems: templates, their verifier, and the variants drawn from them.

The method follows GSM-Symbolic (Mirzadeh et al., 2024) and GSM-Plus (Li et al., 2024).
"""
