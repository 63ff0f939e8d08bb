"""What runs in a tester: the process that holds pytest, the suite and the reference."""
