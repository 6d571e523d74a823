"""From the results of an analysis to its pages and files."""
