"""Drawn walkers, for the demo, the tests and training."""
