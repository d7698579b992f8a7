"""Contracts: fully resolved experiments as typed values, their ids, and their composition."""
