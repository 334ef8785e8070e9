"""Language servers: what they say of a change, and where a symbol is."""
