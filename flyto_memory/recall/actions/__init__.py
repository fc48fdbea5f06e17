"""Recall by action: the memories that bear on a command, a file or an error.

A hook runs `lookup` on every tool call. So it, and all that it imports, load nothing but `json`, `os` and `re`:
not even `typing`.
"""
