"""Offer a function for each command. JAX is imported only once there is work for it."""
