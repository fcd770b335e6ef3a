"""This package holds all of WMT18. The core never imports it, and works without it."""
