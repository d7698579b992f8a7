"""Pure, versioned scoring: no files, clock, network or unseeded randomness."""
