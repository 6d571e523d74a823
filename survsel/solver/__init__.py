"""The penalised path solver. README.md in this folder gives the algorithm."""
