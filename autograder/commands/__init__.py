"""One module for each subcommand, which joins the stages."""
