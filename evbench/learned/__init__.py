"""Preprocessing that needs a network. Each module imports torch only when its network first runs."""
