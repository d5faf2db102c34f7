"""The client's side of a call: its transaction, the rows it uploads and the errors it gets."""
