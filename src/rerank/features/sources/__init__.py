"""What a user brings besides a treebank. Each source gives every word a vector.

Values lie from -1 to 1, and are kept as bytes. Any tagger or parser finds them in
`Sentence.description`.
"""
