# Single-gene Cox tests and MARSA on R's survival package, for peers.R and scripts/simulation_r.R.
one_gene <- function(x, y) coxph.fit(matrix(x), y, NULL, NULL, 0, coxph.control(), NULL, "efron", NULL, resid = FALSE)
all_genes <- function(x, y) apply(x, 2, function(gene) {
  fit <- one_gene(gene, y)
  c(coef = unname(fit$coefficients), p = pchisq(2 * diff(fit$loglik), 1, lower.tail = FALSE))
})

marsa <- function(x, y, tests, size) {
  top <- order(tests["p", ])[1:size]
  terms <- sweep(x[, top], 2, tests["coef", top], "*")
  fitted_variance <- function(score) one_gene(score, y)$coefficients^2 * var(score)  # R-squared rises with it
  kept <- 1:size
  while (length(kept) > 1) kept <- kept[-which.max(apply(rowSums(terms[, kept]) - terms[, kept], 2, fitted_variance))]
  best <- fitted_variance(terms[, kept])
  while (length(left <- setdiff(1:size, kept))) {
    gains <- apply(rowSums(terms[, kept, drop = FALSE]) + terms[, left, drop = FALSE], 2, fitted_variance)
    if (max(gains) <= best) break
    best <- max(gains); kept <- c(kept, left[which.max(gains)])
  }
  replace(numeric(ncol(x)), top[kept], tests["coef", top[kept]])
}
