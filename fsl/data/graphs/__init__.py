"""Attributed graphs: their type, formats and sources."""
