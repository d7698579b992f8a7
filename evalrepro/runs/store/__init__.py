"""Our own run folders: their files, and reading and writing them."""
