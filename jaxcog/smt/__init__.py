"""The phrase-based baseline. Inside it a word is a string with one character for each phone."""
