"""The test bench: cases with expected outcomes, run in a scratch store with no real connection."""
