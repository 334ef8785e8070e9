"""Scoring a model and a set-up on tasks that have checks."""
