"""BLEU, edit distance and significance."""
