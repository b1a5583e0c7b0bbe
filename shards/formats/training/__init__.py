"""Rows for TRL's trainers: preference pairs, labelled steps, and the passing runs that `sft` may add."""
