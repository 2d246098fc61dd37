"""What describes a word or a candidate tree, and the hashed linear model."""
