"""Checks of what users pass: outcomes, matrices and weights."""
