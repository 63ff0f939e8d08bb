"""The records that the stages share. Nothing here parses or writes."""
