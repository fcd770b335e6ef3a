"""The hardware runs the engine's programs, and nothing else knows which kind it is."""
