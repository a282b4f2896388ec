"""Invented walkers in three dimensions. They supply the variety of people and views that no recorded set has."""
