"""All that is known of each course platform, with one folder for each."""
