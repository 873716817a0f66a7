"""The command line. It parses and prints. Commands import what is heavy only when they run, to start quickly."""
