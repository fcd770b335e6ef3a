"""This module holds the phrase-based baseline.

Inside it a word is a string with a character for each phone.
"""
