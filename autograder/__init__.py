"""Releases an assignment and grades it. docs/architecture.md is the map."""
