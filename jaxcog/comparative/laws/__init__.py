"""Ordered sound laws: their notation, how they apply, and the search for them."""
