"""The trusted process in which pytest runs the hidden suite against a student's worker."""
