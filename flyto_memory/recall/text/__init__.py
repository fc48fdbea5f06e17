"""Turns text into search terms."""
