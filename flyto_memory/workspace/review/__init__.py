"""What a team needs to trust its memory: review of agents' changes, proposals, and who changed what."""
