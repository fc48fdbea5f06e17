"""Reads, checks and edits config.toml."""
