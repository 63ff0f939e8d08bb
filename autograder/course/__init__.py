"""Reads what the staff wrote: course.toml, the questions, the catalogue and the solutions."""
