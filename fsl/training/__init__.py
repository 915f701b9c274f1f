"""Fitting, scoring and recording one run."""
