"""Only `python -m arreio.build.browser` lives here. Builds are in `arreio.builds`."""
