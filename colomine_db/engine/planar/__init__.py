"""Sites in a plane and their triangulation, under one set of rules for awkward input."""
