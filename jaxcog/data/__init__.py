"""Corpora and their files, phones, vocabularies and splits. Nothing here imports JAX."""
