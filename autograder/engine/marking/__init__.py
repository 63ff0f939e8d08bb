"""Holds a submission against the hidden suite, and explains each lost mark."""
