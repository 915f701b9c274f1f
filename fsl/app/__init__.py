"""The application behind the commands. It is the only part of fsl that uses config objects."""
