"""The history of a sync, kept in git's object format."""
