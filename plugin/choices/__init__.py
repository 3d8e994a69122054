"""From what an analyst picked on the map to a job."""
