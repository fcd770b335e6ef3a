"""Tell how a grid of cells is laid out, and turn it into a cognate table or a wordlist."""
