"""The pages: the audit's report, the viewer, and the review."""
