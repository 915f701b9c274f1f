"""A finished run, shown: as pictures for W&B, and as a web page."""
