"""Episodes as item indices, for graphs and images alike."""
