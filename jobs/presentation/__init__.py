"""What studies draw and word their results with."""
