"""Capture, import and tidy: build a prompt, then turn the reply into changes."""
