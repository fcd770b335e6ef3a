"""Probe what a run has learnt, in the paper's four ways."""
