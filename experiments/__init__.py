"""Our measurements, and the programs that make them. Run each from a checkout, as python -m experiments.NAME."""
