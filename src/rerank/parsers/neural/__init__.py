"""What the neural parsers share: their inputs, their encoder and their way of training."""
