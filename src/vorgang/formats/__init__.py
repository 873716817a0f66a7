"""Reads the files that people send: mail, tables and PDFs."""
