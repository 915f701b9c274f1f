"""One plain module per method: the maths, free of Lightning, Hydra and files."""
