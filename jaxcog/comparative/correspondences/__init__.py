"""Count the aligned sounds of two languages, and find the contexts of their reflexes."""
