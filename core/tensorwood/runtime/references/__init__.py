"""One adapter for each library that writes models, run in the child process of a `LibraryPredictor`."""
