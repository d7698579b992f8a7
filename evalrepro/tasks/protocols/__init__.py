"""Protocols, which read a benchmark's own files as a suite of ordinary tasks."""
