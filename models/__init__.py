"""Networks, and the cards that describe trained ones."""
