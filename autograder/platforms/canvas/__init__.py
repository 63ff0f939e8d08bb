"""All that is known of Canvas."""
