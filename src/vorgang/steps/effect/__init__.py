"""An effect: a call to the outside that happens once, is verified, or fails honestly.

`run` drives an action. `plan` says which call is next, `next_move` whether to send, read back, pause or stop, and
`approval` whether a person must agree first. `record` writes the events, and `choices` has what a person can do then.
"""
