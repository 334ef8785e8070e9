"""Long builds: a feature list, git and checks carry the work across contexts."""
