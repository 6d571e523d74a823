# The gene lists of ncvreg and stabs, for discovery_peers.py: Rscript discovery_peers.R FOLDER
suppressMessages({library(survival); library(glmnet); library(ncvreg); library(stabs); library(jsonlite)})
folder <- commandArgs(TRUE)[1]
job <- fromJSON(file.path(folder, "job.json"))

# The genes at the smallest lambda whose marginal FDR is within the level.
marginal_fdr <- function(x, y, penalty) {
  fit <- ncvsurv(x, y, penalty = penalty, dfmax = job$n %/% 4, returnX = TRUE, warn = FALSE)
  unname(which(fit$beta[, max(which(mfdr(fit)$mFDR <= job$fdr))] != 0))
}

cox_lasso <- function(x, y, q, ...) {
  fit <- suppressWarnings(glmnet(x, Surv(y[, 1], y[, 2]), family = "cox", pmax = q, cox.ties = "breslow"))
  path <- as.matrix(fit$beta != 0)
  list(selected = path[, ncol(path)], path = path)
}

# stabs bounds the number of false genes. In its favour, it may have as many as a perfect list could.
stability <- function(x, y) {
  found <- stabsel(x, unclass(y), fitfun = cox_lasso, cutoff = 0.6, PFER = job$fdr * job$n_true, papply = lapply)
  unname(found$selected)
}

set.seed(0)
data <- file(file.path(folder, "data.bin"), "rb")
lists <- lapply(seq_len(job$replicates), function(replicate) {
  table <- matrix(readBin(data, "double", job$n * (job$p + 2)), job$n)
  y <- Surv(table[, 1], table[, 2])
  x <- table[, -(1:2)]
  colnames(x) <- seq_len(job$p)
  list(`ncvreg, Lasso` = marginal_fdr(x, y, "lasso"), `ncvreg, MCP` = marginal_fdr(x, y, "MCP"), stabs = stability(x, y))
})
write_json(lists, file.path(folder, "lists.json"))
