"""Polling on time, and delivering messages and actions."""
