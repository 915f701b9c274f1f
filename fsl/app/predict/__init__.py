"""The implementation of the `fsl.predict` command."""
