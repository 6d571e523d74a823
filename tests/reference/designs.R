# Writes designs_data.csv (synthetic) and designs.json: what survival, glmnet and riskRegression give for the
# genes of models_data.csv under strata, delayed entry, competing events and penalty factors.
# Run from this folder: Rscript designs.R
suppressMessages({library(survival); library(glmnet); library(riskRegression); library(prodlim); library(jsonlite)})
set.seed(2025)
d <- read.csv("models_data.csv")
x <- as.matrix(d[, -(1:4)]); n <- nrow(x); p <- ncol(x)
added <- data.frame(entry = floor(2 * d$time * runif(n) * rbinom(n, 1, 0.6)) / 2, stratum = sample(c("a", "b"), n, TRUE),
                    competing = (1 - d$event) * rbinom(n, 1, 0.6), untied = round(d$time - runif(n, 0, 0.4), 5))
write.csv(added, "designs_data.csv", row.names = FALSE, quote = FALSE)
d <- cbind(d, added)
tight <- coxph.control(eps = 1e-11, iter.max = 100)
times <- c(0.25, 0.5, 1.2, 3, 4); new <- d[1:6, ]
factors <- c(0, Inf, round(runif(p - 2, 0.3, 3), 1))

cox <- list(); penalised <- list()
for (design in c("none", "stratum", "entry", "stratum+entry")) for (ties in c("efron", "breslow")) {
  stratified <- grepl("stratum", design)
  y <- if (grepl("entry", design)) Surv(d$entry, d$time, d$event) else Surv(d$time, d$event)
  model <- function(genes) reformulate(c(genes, if (stratified) "strata(stratum)"), "y")
  fit <- coxph(model(colnames(x)[1:4]), d, weights = weight, ties = ties, control = tight)
  cox[[length(cox) + 1]] <- list(
    design = design, ties = ties, coef = unname(coef(fit)),
    curves = t(sapply(1:6, function(i) summary(survfit(fit, new[i, ], ctype = 1), times = times)$surv)),
    concordance = concordance(model("g001"), d, reverse = TRUE)$concordance,
    single_gene = t(sapply(colnames(x)[1:10], USE.NAMES = FALSE, function(gene) {
      one <- coxph(model(gene), d, ties = ties, control = tight)
      unname(c(coef(one), sqrt(one$var), pchisq(2 * diff(one$loglik), 1, lower.tail = FALSE)))
    })))
  for (factored in c(FALSE, TRUE)) {
    alpha <- if (factored) 0.5 else 1; lam <- c(0.15, 0.1, 0.06) / alpha
    fit <- glmnet(x, if (stratified) stratifySurv(y, d$stratum) else y, "cox", alpha = alpha, lambda = lam, cox.ties = ties,
                  penalty.factor = if (factored) factors else rep(1, p), control = list(thresh = 1e-11, maxit = 1e6))
    # With Efron's ties and a design, glmnet may stop short or diverge to 1e35. Only its solved lambdas are kept.
    coef <- unname(t(as.matrix(fit$beta))); solved <- apply(abs(coef), 1, max) < 100
    penalised[[length(penalised) + 1]] <- list(
      design = design, ties = ties, factored = factored, l1_ratio = alpha, lam = I(fit$lambda[solved]),
      coef = coef[solved, , drop = FALSE])
  }
}

# With Efron's ties CSC also changes the baseline hazard, so that case has no tied times.
d$cause <- d$event + 2 * d$competing
incidence <- list()
for (design in c("competing", "competing+stratum")) for (ties in c("efron", "breslow")) {
  d$exit <- if (ties == "efron") d$untied else d$time
  terms <- c("g005", "g006", if (grepl("stratum", design)) "strata(stratum)")
  fit <- CSC(reformulate(terms, "Hist(exit, cause)"), d, ties = ties, control = tight)
  risk <- predict(fit, new, times = times, cause = 1)$absRisk
  incidence[[length(incidence) + 1]] <- list(
    design = design, ties = ties, coef = unname(t(sapply(fit$models, coef))), incidence = risk,
    survival = 1 - risk - predict(fit, new, times = times, cause = 2)$absRisk)
}
aalen_johansen <- summary(survfit(Surv(entry, time, factor(cause)) ~ 1, d, id = seq_len(n)), times = times)$pstate

packages <- c("survival", "glmnet", "riskRegression")
write_json(list(
  versions = sapply(packages, function(name) as.character(packageVersion(name)), simplify = FALSE),
  times = times, factors = factors[-(1:2)], cox = cox, penalised = penalised, incidence = incidence,
  aalen_johansen = t(aalen_johansen[, 1:2])
), "designs.json", digits = I(10), auto_unbox = TRUE)
