"""Returns the feedback to the students: to their repositories, or to Canvas."""
