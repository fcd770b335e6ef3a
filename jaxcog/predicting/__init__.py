"""Get answers from a trained system: search, rerank, and score on held-out words."""
