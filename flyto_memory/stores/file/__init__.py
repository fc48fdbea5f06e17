"""`FileStore`: a folder with its lock, search index, history and sync."""
