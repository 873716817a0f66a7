"""What is read from the store for people: timelines, traces, search and figures."""
