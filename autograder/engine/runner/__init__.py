"""Runs the hidden suite on a set of files. The rules of marking see only `runner.Runner`."""
