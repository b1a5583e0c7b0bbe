"""Testing published labels again, with fresh runs: what is stored of those, and the share of labels that hold."""
