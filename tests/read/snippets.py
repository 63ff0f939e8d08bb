import json

STUB = b"def epsilon(a, b):\n    # YOUR CODE HERE\n    raise NotImplementedError()\n"
RIGHT = b"def epsilon(a, b):\n    return 1\n"
OTHER = b"def epsilon(a, b):\n    return 2\n"
FULLER = RIGHT + b"def approximately_correct(a, b):\n    return 3\n"
TREE = b"def entropy(p):\n    return 4\n"


def notebook(*cells):
    cells = [{"cell_type": "code", "source": cell.decode(), "metadata": {}} for cell in cells]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()
