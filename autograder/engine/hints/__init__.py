"""Says why an answer is wrong: known mistakes, and faults in the text of a file."""
