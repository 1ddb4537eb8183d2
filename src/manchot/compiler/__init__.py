"""Compiles a policy's methods, or runs them as Python, with the same results either way."""
