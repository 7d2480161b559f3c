"""Reading typed values from YAML, flags and the form, with errors that say where."""
