"""Measuring accuracy: on a site's own people, and by the standard protocols."""
