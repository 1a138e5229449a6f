"""Runs compiled functions down mispredicted paths and reports what they reveal.

docs/oracle.md describes the model. Nothing here knows how the passes work.
"""
