# The whole reply, up to the first stop string. Nothing is stripped.
use: none@1
