"""Turns results into feedback, the class report and gradebooks."""
