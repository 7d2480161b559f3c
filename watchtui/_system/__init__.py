"""The operating system: paths and pids, and child processes, threads and sockets that can be given up on."""
