"""Networks that map one item to one vector."""
