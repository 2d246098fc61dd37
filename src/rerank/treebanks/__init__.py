"""Sentences and trees, their file formats, folds and metrics."""
