"""Tool calling for any model, whether or not its server supports it."""
