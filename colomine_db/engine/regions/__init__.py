"""Patterns that hold in a whole sample, or only in regions of it."""
