"""Types and pure decisions: no I/O, no clock, no async."""
