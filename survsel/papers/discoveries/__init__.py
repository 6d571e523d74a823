"""Finding the true genes."""
