"""Readers for the public data sets."""
