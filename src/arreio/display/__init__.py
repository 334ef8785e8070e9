"""Plain-text rendering that the front ends share."""
