"""How values, objects and calls cross between a test and a student's code: docs/boundary.md."""
