"""Tries your code on the public examples and says what it found. You need not read these files."""
