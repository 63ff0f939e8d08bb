"""All that is known of Blackboard."""
