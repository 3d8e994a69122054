"""How runs are stored, and the rules for reading them. Standard library only: the plugin uses these too."""
