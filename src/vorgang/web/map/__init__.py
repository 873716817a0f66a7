"""The map of a process."""
