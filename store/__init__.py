"""Records, the schema, the one writer and the generic views. Knows no model and no study."""
