"""Widgets. They draw the state and pass requests to the flows."""
