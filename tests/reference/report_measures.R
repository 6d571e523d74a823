# Reference values for tests/analysis/test_measures.py. The cohort is synthetic.
# From the project's root: Rscript tests/reference/report_measures.R
suppressMessages({library(survival); library(prodlim); library(riskRegression); library(pROC); library(sandwich); library(jsonlite)})
set.seed(1)

# Times are rounded, so that events tie with each other, with censorings and with the horizon.
n <- 160
d <- data.frame(score = round(rnorm(n), 2), age = round(rnorm(n, 60, 9)), sex = rbinom(n, 1, 0.4),
                stage = sample(c("I", "II", "III"), n, TRUE, c(0.5, 0.3, 0.2)), site = rep(c("a", "b"), n / 2))
risk <- with(d, 0.7 * score + 0.03 * (age - 60) + 0.5 * (stage == "III"))
first <- ceiling(20 * rexp(n, exp(risk)))
other <- ceiling(60 * rexp(n))
censoring <- ceiling(runif(n, 0, 50))
d$time <- pmin(first, other, censoring)
d$cause <- ifelse(first == d$time, 1, ifelse(other == d$time, 2, 0))
d$event <- as.integer(d$cause == 1)
d$entry <- floor(runif(n) * d$time) * rbinom(n, 1, 0.4)
d$response <- rbinom(n, 1, plogis(risk - 0.5))
d$probability <- round(plogis(1.3 * d$score - 0.2), 4)
horizon <- 12
cut <- 0.505
thresholds <- c(0.1, 0.3, 0.5, 0.7)
exact <- glm.control(epsilon = 1e-14)

ratios <- function(fit) {
  rows <- function(terms) {
    model <- fit(paste(terms, collapse = " + "))
    keep <- names(coef(model)) != "(Intercept)"
    b <- coef(model)[keep]
    unname(cbind(exp(cbind(b, confint.default(model)[keep, , drop = FALSE])), 2 * pnorm(-abs(b) / sqrt(diag(vcov(model)))[keep])))
  }
  terms <- c("scale(score)", "scale(age)", "sex", "stage")
  list(unadjusted = do.call(rbind, lapply(terms, rows)), adjusted = rows(terms))
}
cox <- function(left) function(right) coxph(as.formula(paste(left, right)), d)

# The weights are riskRegression's, and so are the measures at the cut-point.
at_horizon <- function(status) {
  d$status <- status
  found <- Score(list(model = d$probability), Hist(time, status) ~ 1, d, times = horizon, cause = 1, metrics = "auc",
                 null.model = FALSE, cutpoints = cut)$AUC
  G <- prodlim(Hist(time, status != 0) ~ 1, d, reverse = TRUE)
  G_at <- stepfun(G$time, c(1, G$surv))
  d$weight <- ifelse(d$time > horizon, 1 / G_at(horizon), (status != 0) / G_at(d$time - 0.5))
  d$case <- as.integer(d$time <= horizon & status == 1)
  observed <- summary(survfit(Surv(time, factor(status)) ~ 1, d), times = horizon)$pstate[, 2]
  c(list(auc = found$score$AUC, at_cut = with(found$cutpoints, c(TPR, 1 - FPR, PPV, NPV)),
         ratio = observed / mean(d$probability)), weighted(d[d$weight > 0, ]))
}
weighted <- function(d) {
  fit <- glm(case ~ qlogis(probability), quasibinomial, d, weights = weight, control = exact)
  benefit <- function(t) with(d, sum((weight * (case - (1 - case) * t / (1 - t)))[probability >= t]) / n)
  list(slope = coef(fit)[[2]] + qnorm(0.975) * sqrt(sandwich(fit)[2, 2]) * c(0, -1, 1), net_benefit = sapply(thresholds, benefit))
}

curve <- roc(d$response, d$probability, quiet = TRUE)
counts <- coords(curve, cut, ret = c("tp", "fp", "tn", "fn"))
wilson <- function(right, wrong) c(right / (right + wrong), prop.test(right, right + wrong, correct = FALSE)$conf.int)
middle <- median(d$time[d$event == 1])
periods <- survSplit(Surv(time, event) ~ z + sex, transform(d, z = scale(score)[, 1]), cut = middle, episode = "period")

# survdiff takes no entry times, but each event time's risk set can be a stratum of its own.
sets <- do.call(rbind, lapply(unique(d$time[d$event == 1]), function(t)
  with(d[d$entry < t & d$time >= t, ], data.frame(t, score, one = 1, died = event * (time == t)))))
with_entry <- survdiff(Surv(one, died) ~ I(score > 0) + strata(t), sets)$chisq

packages <- c("survival", "riskRegression", "pROC", "sandwich")
write_json(list(
  versions = sapply(packages, function(name) as.character(packageVersion(name)), simplify = FALSE),
  cohort = as.list(d), horizon = horizon, cut = cut, thresholds = thresholds,
  ratios = list(
    survival = ratios(cox("Surv(time, event) ~")),
    designs = ratios(cox("Surv(entry, time, event) ~ strata(site) +")),
    binary = ratios(function(right) glm(as.formula(paste("response ~", right)), binomial, d, control = exact))),
  log_rank = list(
    survival = survdiff(Surv(time, event) ~ I(score > 0), d)$chisq,
    strata = survdiff(Surv(time, event) ~ I(score > 0) + strata(site), d)$chisq,
    entry = with_entry),
  follow_up = unname(quantile(survfit(Surv(time, 1 - event) ~ 1, d), c(0.5, 0.25, 0.75))$quantile),
  periods = lapply(1:2, function(k) unname(exp(confint(coxph(Surv(tstart, time, event) ~ z + sex, periods[periods$period == k, ]))))),
  survival = at_horizon(d$event), competing = at_horizon(d$cause),
  binary = c(weighted(transform(d, case = response, weight = 1)), with(counts, list(
    auc = as.numeric(auc(curve)), ratio = mean(d$response) / mean(d$probability),
    at_cut = rbind(wilson(tp, fn), wilson(tn, fp), wilson(tp, fp), wilson(tn, fn)))))
), "tests/reference/report_measures.json", digits = NA, auto_unbox = TRUE)
