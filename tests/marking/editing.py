from autograder.source import definitions, top_level_names


def changed(solution, code):
    """The solution, with this code in place of the top-level definitions of the same names."""
    replaced = [found for found in definitions(solution) if found.name in top_level_names(code)]
    kept = [
        line
        for number, line in enumerate(solution.split("\n"), 1)
        if not any(found.first <= number <= found.last for found in replaced)
    ]
    return "\n".join([*kept, code, ""])
