"""Boehm's COCOMO: its columns, its formula, and the estimator that calibrates it."""
