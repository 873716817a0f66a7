"""Reads a folder into the core's types, with file and line."""
