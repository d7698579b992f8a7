"""Runs: our own, as stored, and those of other tools, all read into one `Run`."""
