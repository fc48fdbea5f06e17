"""One merge engine, and the remotes under it."""
