# Each task's own `parsers`, or else `trim`.
