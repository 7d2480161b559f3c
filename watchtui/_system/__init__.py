"""Child processes and threads that can be given up on."""
