"""Reads and writes plain file formats: text, times, tables and zips."""
