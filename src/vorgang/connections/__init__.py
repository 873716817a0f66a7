"""One module for each way to reach the outside. Each makes one attempt and says what it proves."""
