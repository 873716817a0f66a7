"""No invented values: what a case says, and whether an answer rests on it. Pure."""
