"""Layers are written for one word, and reach the kernels when they are batched."""
