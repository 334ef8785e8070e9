"""The front end for scripts and pipelines."""
