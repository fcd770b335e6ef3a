"""Align words, by scores that are learnt from the data. Every later step reads these columns."""
