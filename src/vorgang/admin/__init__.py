"""Looking after a store: cancel, erase, audit, backup and users."""
