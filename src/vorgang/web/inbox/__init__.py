"""The inbox's pages: the list, an item, and a decision on it."""
