"""Reads CSV, xlsx and JSON files into records, one at a time. No file is held in memory."""
