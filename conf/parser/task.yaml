# Each task's own `parsers`, or else `none`.
