"""The hooks that a coding agent runs at a session's start, on each prompt and at a turn's end."""
