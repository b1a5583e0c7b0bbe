"""Decide whether an answer is right.

A `fail` becomes a published label, so it must be proved. An answer that may be right is `unclear`, and goes to the
grader model if there is one. `comparing/readings.py` holds the rule for replies in text.
"""
