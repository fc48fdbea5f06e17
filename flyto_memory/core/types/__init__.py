"""Memory types: the registry, their files and the presets."""
