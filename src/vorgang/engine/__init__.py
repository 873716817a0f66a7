"""The worker and its runs. It names no kind of step: those come to it as a table of runners."""
