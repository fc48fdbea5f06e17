"""Three-way merges of lines, files and whole folders."""
