"""Read a table of projects, as people keep it, into numbers."""
