"""The desktop program: state that knows no widget, background jobs, and views. Nothing here is public."""
