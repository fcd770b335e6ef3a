"""These are the paper's four probes of what a run has learnt."""
