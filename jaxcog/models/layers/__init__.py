"""Layers for your own models. Each is written for one word."""
