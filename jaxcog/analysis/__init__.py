"""This package holds setup comparison, error analysis and probes."""
