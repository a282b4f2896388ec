"""Fitting and training everything that ships in `gaitmodels`."""
