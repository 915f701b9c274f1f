"""The programs behind our measurements. Run each from a checkout, as python -m experiments.NAME."""
