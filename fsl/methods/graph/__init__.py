"""Methods for the nodes of a graph."""
