"""These are the operations that take the time. Each is one function, with a JAX reference and C++
behind it.

`library.py` chooses between the two, and `primitive.py` makes `vmap` and `grad` reach the C++.
"""
