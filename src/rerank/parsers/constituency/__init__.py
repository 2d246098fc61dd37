"""Phrase structure: latent-variable grammars and a neural span parser, over shared forests."""
