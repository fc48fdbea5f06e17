"""The disk: safe paths, scanning, the lock, the journal, history, MEMORY.md and the watcher."""
