"""`jaxcog fill` predicts the forms that a table or a wordlist lacks."""
