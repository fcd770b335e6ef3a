"""A job finds what its runs still lack, has the engine fit that, and stores the result."""
