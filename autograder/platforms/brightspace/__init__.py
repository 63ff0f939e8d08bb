"""All that is known of Brightspace."""
