"""Says when a memory may be stale: by its age, or by the code that it cites."""
