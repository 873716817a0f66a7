"""The worker, and one module for each kind of step."""
