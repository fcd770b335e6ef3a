"""Decoding turns trained banks and queries into n-best lists."""
