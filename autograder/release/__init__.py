"""Builds what students and platforms receive from the solutions."""
