"""`jaxcog combine` and `retrieve` choose among sentences that exist already."""
