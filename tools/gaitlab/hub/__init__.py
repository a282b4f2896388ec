"""The hub: it records walks, asks the owner about them, and learns the household."""
