"""The Python API. `watchtui/__init__.py` names what is public."""
