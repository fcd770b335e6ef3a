"""Compute the scores by which WMT18 ranked its systems."""
