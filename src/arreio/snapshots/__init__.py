"""Copies of the working tree, and undoing a turn from them."""
