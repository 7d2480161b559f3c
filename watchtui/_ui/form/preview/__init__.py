"""Reading the target once, and trying conditions on that reading as they are typed."""
