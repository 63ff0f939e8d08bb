"""All that is known of nbgrader."""
