"""Has a model turn a conversation into memories."""
