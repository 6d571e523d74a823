"""Which method predicts best: the survival methods and their peers, on real cohorts."""
