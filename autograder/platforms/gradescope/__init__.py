"""All that is known of Gradescope."""
