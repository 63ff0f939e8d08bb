"""The hidden suite: the only part of the package that knows this assignment."""
