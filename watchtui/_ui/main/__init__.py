"""The main screen: the list of watches and everything around it."""
