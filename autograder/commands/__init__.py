"""One module for each subcommand. They join the stages and hold no logic of their own."""
