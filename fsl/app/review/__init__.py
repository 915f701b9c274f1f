"""The implementation of `fsl.review`, a local web page for labelling items and correcting predictions."""
