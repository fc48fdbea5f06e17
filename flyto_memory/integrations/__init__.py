"""Hooks, the MCP server, installers, and adapters for other people's agents."""
