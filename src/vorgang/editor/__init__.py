"""Changing a process in the browser: drafts, checks, rights and publishing."""
