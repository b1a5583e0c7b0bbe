"""Finding the decisive step of a run that failed by itself, and a good step to set against it."""
