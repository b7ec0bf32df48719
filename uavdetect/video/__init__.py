"""Exact-frame video reading, and writing."""
