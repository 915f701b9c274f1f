"""Labelling a user's own nodes or photos from a few examples."""
