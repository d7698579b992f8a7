# The option that the reply settles on, named by its letter or its text.
use: choice@1
