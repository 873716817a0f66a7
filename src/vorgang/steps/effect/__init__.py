"""An effect: a call to the outside that happens once, is verified, or fails honestly."""
