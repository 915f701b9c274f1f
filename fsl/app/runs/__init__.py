"""Train and test one method, and write the run's folder."""
