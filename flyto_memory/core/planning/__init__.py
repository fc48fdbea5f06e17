"""Turns a batch of changes into file contents."""
