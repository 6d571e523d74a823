# Reference values for tests/validation/test_design_measures.py.
# From the project's root: Rscript tests/reference/design_measures.R
suppressMessages({library(survival); library(prodlim); library(riskRegression); library(cmprsk); library(jsonlite)})
set.seed(1)

# Times are rounded so that events tie with each other, with censorings, with entries and with the grid.
n <- 120
score <- round(rnorm(n), 1)
stratum <- rep(c("a", "b"), c(70, 50))
first <- ceiling(15 * rexp(n, exp(0.8 * score + (stratum == "b"))))
other <- ceiling(30 * rexp(n))
censoring <- ceiling(runif(n, 0, ifelse(stratum == "a", 40, 25)))
time <- pmin(first, other, censoring)
cause <- ifelse(first == time, 1, ifelse(other == time, 2, 0))
cohort <- data.frame(time, cause, score, stratum, entry = floor(runif(n) * time) * rbinom(n, 1, 0.5))
cohort$event <- as.integer(cause == 1)
times <- c(2, 3.5, 5, 8, 12)
probability <- round(plogis(outer(score, log(times / 10), "+") + rnorm(n * 5, 0, 0.3)), 2)

scores <- function(formula, data, rows = TRUE, ...) {
  found <- Score(list(model = probability[rows, ]), formula, data[rows, ], times = times, se.fit = FALSE, ...)
  brier <- as.data.frame(found$Brier$score)
  list(auc = found$AUC$score$AUC, brier = brier$Brier[brier$model == "model"],
       null = brier$Brier[brier$model != "model"])
}
harrell <- function(formula) concordance(formula, cohort, reverse = TRUE)$concordance
cohort$never <- ifelse(cause == 2, 1000, time)
late <- summary(survfit(Surv(entry, time, event) ~ 1, cohort), times = times)
late_competing <- summary(survfit(Surv(entry, time, factor(cause)) ~ 1, cohort, id = seq_len(n)), times = times)
incidence <- summary(prodlim(Hist(time, cause) ~ 1, cohort), times = times, cause = 1)

packages <- c("survival", "prodlim", "riskRegression", "cmprsk")
write_json(list(
  versions = sapply(packages, function(name) as.character(packageVersion(name)), simplify = FALSE),
  cohort = as.list(cohort), times = times, probability = probability,
  concordance = list(
    strata = harrell(Surv(time, event) ~ score + strata(stratum)),
    entry = harrell(Surv(entry, time, event) ~ score),
    competing = harrell(Surv(never, event) ~ score),
    all = harrell(Surv(entry, never, event) ~ score + strata(stratum))),
  competing = scores(Hist(time, cause) ~ 1, cohort, cause = 1),
  by_stratum = lapply(c(a = "a", b = "b"), function(s) scores(Hist(time, event) ~ 1, cohort, stratum == s)),
  cuminc = timepoints(cuminc(time, cause), times)$est[1, ], prodlim_se = incidence$se.cuminc,
  entry = list(risk = 1 - late$surv, se = late$std.err, incidence = late_competing$pstate[, 2])
), "tests/reference/design_measures.json", digits = NA, auto_unbox = TRUE)
