"""The pairwise statistics of other tools: the colocation quotient and cross-K."""
