"""The morpheme analyser: segmentation, alternation, and paradigms to train on."""
