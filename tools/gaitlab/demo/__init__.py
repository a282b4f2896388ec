"""Synthetic walkers, and the demo that recognises them."""
