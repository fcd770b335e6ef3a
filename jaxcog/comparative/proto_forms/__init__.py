"""Infer the ancestor's forms from the columns of the aligned sets."""
