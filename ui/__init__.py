"""The dock and its map tools."""
