"""Tables over arrays, which ask only for the cells in view: a million lines cost no more than ten."""
