"""From files as analysts have them to two comparable dates on one grid."""
