"""What agents were shown and what was saved, on this machine: recording it, and reading it back."""
