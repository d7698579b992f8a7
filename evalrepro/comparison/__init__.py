"""Two runs or many: matching their items, the gaps between their scores, and whether they are comparable."""
