"""Runs work on many machines, with Temporal in between."""
