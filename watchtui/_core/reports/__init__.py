"""What is shown of a watch: its JSON record, its receipt, its history and its forecast."""
