"""Train and decode the neural models, on any device."""
