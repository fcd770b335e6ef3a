"""Time training and decoding, for `jaxcog bench`."""
