"""One reader for each format. Each module or package here is found by itself, so it imports lightly."""
