"""One module for each screen. Its `show` answers a GET, and its `ACTIONS` are what its forms may post."""
