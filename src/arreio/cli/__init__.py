"""The `arreio` command."""
