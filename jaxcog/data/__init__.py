"""This package holds corpora and their files, phones, vocabularies and splits.

Nothing here imports JAX.
"""
