"""Plugins, in Claude Code's format: reading one, finding those installed, and installing more."""
