"""What becomes of a mail that has come in."""
