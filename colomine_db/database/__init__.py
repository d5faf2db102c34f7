"""Reading sources, storing results and installing the schema."""
