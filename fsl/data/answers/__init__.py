"""A user's labels: matching each to its item, the files that hold them, and the journal that backs them up."""
