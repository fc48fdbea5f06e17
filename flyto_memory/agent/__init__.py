"""The memory side of an agent: the conversation, its tools and its rendered context."""
