"""The parts of `rescore`: what was asked for, the new claims, what changed, and the per-item file."""
