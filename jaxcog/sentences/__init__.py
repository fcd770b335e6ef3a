"""Train and score the systems of WMT18. The core never imports this, and works without it."""
