"""Models, the scheduler and the backends that answer requests. Knows no study."""
