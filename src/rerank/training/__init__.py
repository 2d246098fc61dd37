"""A training run: which jobs it takes, in which order, and the model that they add up to."""
