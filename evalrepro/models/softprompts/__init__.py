"""Retrieval of soft prompts (RoSPr): tuning them on a frozen model, and choosing one for each task."""
