"""An agent: asks a model, and writes its checked answer."""
