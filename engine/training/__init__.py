"""Training and scoring. Training on picture folders imports nothing beyond what timm brings."""
