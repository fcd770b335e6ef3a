"""Apply the comparative method to a corpus. It needs no trained model."""
