"""All that is known of Moodle."""
