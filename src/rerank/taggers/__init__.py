"""Tokenizer, morphological tagger and lemmatizer."""
