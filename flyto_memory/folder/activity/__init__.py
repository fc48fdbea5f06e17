"""The record of what was shown and saved in one folder: its file, and the line that a batch leaves in it."""
