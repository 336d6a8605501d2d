"""What the window shows, as plain objects with signals. Nothing here knows a widget."""
