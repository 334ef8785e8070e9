"""How far a workflow goes before it gives up or starts afresh."""

ROUND_TRIES = 10
"""Workers that may die or fail on one round before it counts as a failed attempt."""
ROUNDS_PER_RUN = 200
"""Then the workflow continues as new, far below Temporal's limit on a history."""
ERRORS_IN_A_ROW = 5
"""A remote that is down for a moment is worth a retry. Past this, the build ends with the error."""
