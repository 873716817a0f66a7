"""The effect protocol. All that it decides is a function of the case's events and the time."""
