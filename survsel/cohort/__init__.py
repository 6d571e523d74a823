"""From tables to a `Cohort`: joining, choosing samples and genes, and reading the outcome."""
