"""Files to data sets, and data sets to batches."""
