"""The steps of one sync, which are the same for every kind of remote."""
