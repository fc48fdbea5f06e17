"""`check`, for CI: finding the memories of a checkout with no set-up, and what must fail a build."""
