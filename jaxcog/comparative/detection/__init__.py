"""Find which words of a concept are cognates."""
