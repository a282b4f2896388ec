"""Standard protocols, as functions that return plain records."""
