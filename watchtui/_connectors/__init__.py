"""Manifests, the tools that they describe, and the bundled presets."""
