"""A fitted formula, its file, and the check that new patients are on its scale."""
