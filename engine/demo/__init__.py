"""The demo: a pair to try the product on, and a picture of what it found."""
