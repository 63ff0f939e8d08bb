"""What runs in the student's process, or the one that it is forked from. No secret belongs here."""
