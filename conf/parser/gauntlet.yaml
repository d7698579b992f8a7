# The Eval Gauntlet's reading of an answer. Options: stops, cot_delimiter, normalize.
use: gauntlet@1
