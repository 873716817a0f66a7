"""The only place that wires stores, models and connections to the engine. Heavy parts are imported on first use."""
