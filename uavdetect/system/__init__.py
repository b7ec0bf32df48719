"""This computer: what it can run, and the entries that start the window."""
