"""Text encoders: reading texts, running the networks and training them."""
