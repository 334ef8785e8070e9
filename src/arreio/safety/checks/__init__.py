"""Knowing which files make up a project's checks, and noticing when they change."""
