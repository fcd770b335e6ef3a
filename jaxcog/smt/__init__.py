"""Train and run the phrase-based baseline. In here, a word is a string with a letter per phone."""
