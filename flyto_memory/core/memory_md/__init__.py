"""The text of MEMORY.md: its generated block and its hand-written lines."""
