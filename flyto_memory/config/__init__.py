"""Reads config.toml and builds stores from it."""
