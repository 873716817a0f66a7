"""Lets an agent's answers pass unseen only as far as people's verdicts prove its promise.

`labels` says what a verdict is about, and `verdicts` records one. `proof` has the tests, and `autonomy` decides from
them what may pass. `learner` is the classifier. `supervisor` keeps all that up to date in the store.
"""
