"""Reads and edits a memory's file: its header, body and links."""
