"""Turn command-line settings into a validated config. Nothing here imports torch."""
