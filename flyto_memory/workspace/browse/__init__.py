"""What a person does while looking through the memories, in a process that stays open."""
