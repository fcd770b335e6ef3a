"""Hold a corpus, its phones, its vocabularies and its splits. Nothing here imports JAX."""
