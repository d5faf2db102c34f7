"""Builders of the one graph type."""
