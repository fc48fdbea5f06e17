"""A git branch as the remote."""
