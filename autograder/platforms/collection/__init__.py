"""The folder that `collect` writes: collected.json, and one zip for each submission.

Zips keep what a student wrote inert when the folder is itself kept in git.
"""
