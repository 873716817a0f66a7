"""One module or folder for each kind of step, and the table of kinds."""
