"""Builds across machines, as a Temporal workflow. Needs the extra `fleet`."""
