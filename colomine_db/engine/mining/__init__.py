"""Prevalent patterns of a graph."""
