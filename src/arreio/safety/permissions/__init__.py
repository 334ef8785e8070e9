"""Deciding whether a call may run: rules, modes and shell analysis."""
