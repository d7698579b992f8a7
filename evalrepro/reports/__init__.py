"""Reports for people and machines. Every format renders the same `Report`."""
