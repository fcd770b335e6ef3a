"""This package holds banks, setups, the training step and its loop, beam search and devices."""
