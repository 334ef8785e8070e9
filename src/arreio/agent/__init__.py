"""Wiring: settings, the tool gate and the public Agent."""
