"""A few genes that stand for a score of many (preconditioning; Paul, Bair, Hastie and Tibshirani 2008)."""

import numpy as np

_NEGLIGIBLE = 1e-9  # a gene that explains less of the score's variance than this is not worth a place


def distil(z: np.ndarray, coef: np.ndarray, ridge: np.ndarray, max_genes: int) -> np.ndarray:
    """The coefficients b, at most `max_genes` of them nonzero, whose score is closest to that of `coef`.

    Forward selection lowers ``(b - coef)' S (b - coef)``, where S is the covariance of the centred genes `z`
    with `ridge` added to its diagonal. The ridge stands for the noise that a gene will have in new patients:
    without it, 20 genes out of thousands would fit the training patients' scores by chance.
    """
    n, p = z.shape
    size = min(max_genes, p)
    with_score = (z @ coef.astype(z.dtype)) @ z / n + ridge * coef
    # What is left of each gene's variance, and of its covariance with the score, given the chosen genes.
    variance, covariance = np.einsum("ij,ij->j", z, z) / n + ridge, with_score.copy()
    cholesky = np.zeros((size, p))
    chosen: list[int] = []
    for step in range(size):
        gain = covariance**2 / variance
        gene = int(gain.argmax())
        if gain[gene] <= _NEGLIGIBLE * (with_score @ coef):
            break
        chosen.append(gene)
        with_gene = z[:, gene].copy() @ z / n - cholesky[:step, gene] @ cholesky[:step]
        cholesky[step] = with_gene / np.sqrt(variance[gene])
        covariance -= cholesky[step] * (covariance[gene] / np.sqrt(variance[gene]))
        variance -= cholesky[step] ** 2
        variance[gene] = np.inf

    panel, distilled = z[:, chosen].astype(float), np.zeros(p)
    distilled[chosen] = np.linalg.solve(panel.T @ panel / n + np.diag(ridge[chosen]), with_score[chosen])
    return distilled
