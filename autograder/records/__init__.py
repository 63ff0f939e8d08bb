"""What every stage shares: settings, questions, submissions and results."""
