"""Results for people: the terminal, plots, leaderboards and W&B."""
