# The example is small, so its raw outputs are committed and a fresh clone verifies with no remote.
outputs: git
