"""`jaxcog combine` and `retrieve`: systems that choose among sentences which exist already."""
