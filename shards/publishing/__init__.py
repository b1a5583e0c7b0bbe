"""Putting a run's results in its `out`, all at once, beside whatever the user keeps there."""
