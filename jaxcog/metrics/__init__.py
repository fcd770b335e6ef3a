"""Compute BLEU, edit distance and significance. Nothing here reads a file or runs a model."""
