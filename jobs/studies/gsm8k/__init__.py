"""The gate that checks the whole pipeline against a model's published score (Cobbe et al., 2021)."""
