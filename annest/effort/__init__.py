"""Effort estimation from a table of past projects."""
