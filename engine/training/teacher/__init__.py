"""A large, slow model of buildings on one date, which labels imagery for LDGNet to learn from."""
