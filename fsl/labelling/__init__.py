"""Labellers: classifiers that label a user's table, graph or photos from a few examples.

`table` and `image` turn the items into views, which are sets of features. `multiview` fits the default model on those
views, and `base` holds the public methods. docs/labelling.md describes the method.
"""
