"""Study trained runs: compare them, analyse their errors, and probe them."""
