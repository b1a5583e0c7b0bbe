"""Releases: several DATA as one, a version with its checksums, and a test split whose labels are kept apart."""
