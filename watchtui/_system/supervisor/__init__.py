"""The process that runs a job or a stream, and the folder through which it talks to the others.

A supervisor lives as long as its job, so `main` and what it imports keep to a few modules of the standard library.
"""
