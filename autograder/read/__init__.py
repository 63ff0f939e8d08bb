"""Turns downloads, repositories and rosters into submissions and students."""
