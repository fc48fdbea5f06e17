"""A project, its layers, and what a person can do with them, as config.toml sets them up."""
