"""The rules that take a watch from poll to poll and to its verdict. Start at `lifecycle.step`."""
