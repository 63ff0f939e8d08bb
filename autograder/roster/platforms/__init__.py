"""One module for each platform's gradebook.

Each has `read(table, course)`, which gives the roster and the shape of the upload, or None if
the table is not that platform's.
"""
