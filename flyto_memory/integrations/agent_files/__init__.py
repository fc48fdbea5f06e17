"""Finds, reads and edits the coding agents' own files."""
