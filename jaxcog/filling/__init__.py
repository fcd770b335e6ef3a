"""`jaxcog fill`: predict the forms that a table or a wordlist lacks."""
