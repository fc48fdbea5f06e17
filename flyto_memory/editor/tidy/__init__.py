"""Merges duplicates and archives what has aged."""
