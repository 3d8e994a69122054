"""The experiments behind docs/accuracy.md. Each module is one command."""
