"""lighteval's results and details."""
