"""The detached worker, its queue and its jobs."""
