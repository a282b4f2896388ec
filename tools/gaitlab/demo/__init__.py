"""The demo: drawn walkers, a broker and a real node."""
