"""Turns folders, downloads, notebooks and repositories into submissions."""
