"""Read words from files, and write them back. Nothing here imports JAX."""
