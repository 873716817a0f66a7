"""The editor's pages. Every route needs the right to edit."""
