"""Values and decisions with no I/O: entries, headers, types, changes, guards and escaping."""
