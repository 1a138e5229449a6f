"""Builds the C and C++ libraries under a selection. It needs only the standard library."""
