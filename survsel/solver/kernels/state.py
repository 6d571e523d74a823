"""The rows of a fit's `state`, which has a column for each sample."""

# The first four define its loss.
SAMPLE_WEIGHT, TARGET, MASS, EFRON_SHARE = range(4)
# `evaluate_loss` reads ETA. It leaves minus the gradient in RESIDUAL, and what the Hessian needs in the rest.
ETA, RESIDUAL, RISK, INVERSE_SUM, HAZARD, DIAGONAL = range(4, 10)
# If IS_SHIFTED starts with 1, sample j counts exp(SAMPLE_SHIFT[j] + SET_SHIFT[i]) times in row i's risk set.
IS_SHIFTED, SAMPLE_SHIFT, SET_SHIFT = range(10, 13)
SUMMANDS, SCRATCH = 13, 14
