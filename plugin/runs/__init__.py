"""Finished runs in a project: their layers, their imagery and their review."""
