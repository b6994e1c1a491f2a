"""A Flower app on the embedded digits."""
