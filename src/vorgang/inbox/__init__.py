"""The items that wait for a person. `kinds` has the table of their kinds, and `decide` carries a decision out."""
