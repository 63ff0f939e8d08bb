"""Says why an answer is wrong.

From what the code returns: `diagnose` matches known mistakes, and falls back on `relations`.
From its text: `faults`, with `names`. From an exception: `errors`.
"""
