"""Flax NNX modules for one encoder and one decoder, written for one example."""
