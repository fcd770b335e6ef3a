"""Train, load and resume a run; the run folder and its format."""
