"""What the neural taggers and parsers share: inputs, encoder and way of training."""
