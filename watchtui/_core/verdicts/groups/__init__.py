"""The rules that reach from one watch to others: groups, `after`, jobs that outlive their verdict, and users' orders.

They do no I/O and have no clock. Each takes a `UnitOfWork`, and `advancing.commit` then works out all that follows.
"""
