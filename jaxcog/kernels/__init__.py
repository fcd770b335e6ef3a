"""Run the operations that take the time. Each is one function, with a JAX reference and C++.

`library.py` chooses between the two, and `primitive.py` makes `vmap` and `grad` reach the C++.
"""
