"""Joining a team's memory: learning that there is one, what joining would publish, and the layers that it suggests."""
