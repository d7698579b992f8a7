"""Carries experiments out: generates, judges, scores and stores."""
