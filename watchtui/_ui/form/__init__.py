"""The form that defines a watch, and tries its conditions on the real target."""
