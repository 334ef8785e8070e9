"""The agent loop: ask the model, run its calls, repeat."""
