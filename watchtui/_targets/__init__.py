"""One module per kind of target. Each makes readings and knows nothing of verdicts."""
