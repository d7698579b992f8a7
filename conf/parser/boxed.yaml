# The last \boxed{...}, compared in a normal form: 0.375 equals \frac{3}{8}.
use: boxed@1
