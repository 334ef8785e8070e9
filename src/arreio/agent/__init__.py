"""A project, a conversation and a turn, and the actors that work on it. docs/architecture.md is the tour."""
