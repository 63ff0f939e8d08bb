"""Grades an nbgrader course: arrange a student's cells, run them, and mark what they did."""
