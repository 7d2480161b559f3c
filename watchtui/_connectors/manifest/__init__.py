"""Reading a connector's YAML file, and what it declares."""
