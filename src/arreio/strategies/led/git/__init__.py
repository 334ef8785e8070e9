"""Requests about git. Code finds the names and the facts, since a small model knows little of git."""
