"""Define the architectures of the WMT18 systems."""
