"""Galleries and requests from the site, and how each side knows that it is talking to the other."""
