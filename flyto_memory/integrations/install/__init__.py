"""Puts flyto_memory into a coding agent, checks it there, and takes it out again."""
