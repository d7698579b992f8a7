"""Contracts: fully resolved experiments as frozen specs, and their ids."""
