"""Hooks: the user's own commands and endpoints, run at fixed points of a session."""
