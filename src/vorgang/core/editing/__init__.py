"""Drafts of a process's files, and what an editor may change in them."""
