"""Benchmarks that print Markdown. Run `python -m benchmarks --help`."""
