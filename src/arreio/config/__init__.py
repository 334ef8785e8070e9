"""Settings: their files, how they merge, which need trust, and the profiles of models."""
