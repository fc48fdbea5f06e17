"""Scorers and selectors that replace the default ranking and choice."""
