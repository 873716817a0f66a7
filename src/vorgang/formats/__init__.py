"""Reads and writes file formats: mail, tables, PDF, YAML and plain text. Nothing here knows of a case."""
