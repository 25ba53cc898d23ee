"""Word problems with variable numbers: their format, their verifier, the variants drawn from them, and the bank.

The method follows GSM-Symbolic (Mirzadeh et al., 2024) and GSM-Plus (Li et al., 2024).
"""
