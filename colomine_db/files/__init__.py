"""Read files and data frames as labelled points. Knows no database."""
