"""A seeded simulation: generated processes go through the real engine, and its promises are checked after every move.

`processes` makes up folders and edits, `world` is the bank and the model, `moves` is all that can happen, and `promises`
is what must hold. A new feature adds its stage, its move and its promise there.
"""
