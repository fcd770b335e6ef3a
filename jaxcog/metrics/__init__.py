"""This package holds BLEU, edit distance and significance."""
