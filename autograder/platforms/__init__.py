"""All that is known of each course platform, with one file or folder for each."""
