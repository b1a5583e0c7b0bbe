"""OpenTelemetry spans, by the GenAI conventions or by OpenInference's. Start at span_runs.py."""
