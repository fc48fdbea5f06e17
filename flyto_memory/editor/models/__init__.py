"""Calls a model, shows it memories and reads its reply."""
