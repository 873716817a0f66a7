"""The ways in for outside events: one by one, from tables and by mail."""
