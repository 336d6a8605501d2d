"""Forest to tensor graph, in three stages: decide, route, score."""
