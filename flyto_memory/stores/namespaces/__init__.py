"""`Namespaces`: one isolated store for each tenant of a server."""
