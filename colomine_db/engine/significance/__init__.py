"""Patterns that chance does not explain, at many scales."""
