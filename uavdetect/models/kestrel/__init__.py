"""Kestrel: a cheap search over the whole picture, and a stronger look at the few candidates."""
