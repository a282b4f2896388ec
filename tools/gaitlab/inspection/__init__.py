"""Showing what a node sees in a clip."""
