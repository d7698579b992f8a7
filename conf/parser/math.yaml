# The final answer to a mathematics problem, compared by value: \frac{\sqrt2}{2} equals 1/\sqrt{2}.
use: math@2
