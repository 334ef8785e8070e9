"""Finding the parts of a project that a request, or a failing check, is about."""
