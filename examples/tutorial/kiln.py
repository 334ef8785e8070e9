def firing_hours(start, target, degrees_per_hour):
    """How long the kiln takes to heat from start to target."""
    return (target + start) / degrees_per_hour
