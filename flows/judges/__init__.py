"""The jobs in which a model works on finished traces: `evaluate`, `audit --judge`, `audit --retest` and `profile`."""
