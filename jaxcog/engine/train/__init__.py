"""Training turns a corpus into blocks, blocks into gradients, and gradients into weights."""
