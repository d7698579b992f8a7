"""IFEval: whether a reply follows the formal instructions in its prompt."""
