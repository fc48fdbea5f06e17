"""Keeps track of the agents' changes that no person has reviewed, and keeps them off a branch marked for review."""
