"""What if the files had been different? Stored cases, run again in a scratch store with effects off."""
