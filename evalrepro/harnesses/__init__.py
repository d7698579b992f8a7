"""One module or package for each outside tool. A package keeps its reader in `reader`."""
