"""Builds for a small model: code plans, makes the checks and tries each piece that the model writes."""
