# The reply without reasoning blocks or surrounding whitespace.
use: trim@1
