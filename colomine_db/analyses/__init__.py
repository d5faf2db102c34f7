"""One module per SQL function: read, run the engine, store."""
