# The final number outside reasoning blocks, compared by value: 18.00, $18 and 36/2 all equal 18.
use: number@1
