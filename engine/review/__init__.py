"""Checking a run: verdicts, reference layers and samples."""
