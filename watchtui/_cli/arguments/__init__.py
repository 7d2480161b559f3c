"""From the words and flags of a command line to what a command works with."""
