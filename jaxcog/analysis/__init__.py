"""Setup comparison, error analysis and probes."""
