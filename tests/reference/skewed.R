# Writes skewed_data.csv (synthetic) and skewed.json: R's fits of a covariate with three huge values.
# Run it in this folder.
library(survival)
library(jsonlite)

set.seed(1)
n <- 300
psa <- c(signif(rlnorm(n - 3, 1, 0.8), 4), 4000, 5000, 6000)
age <- round(rnorm(n, 60, 10))
eta <- 0.2 * psa + 0.03 * (age - 60)
response <- as.integer(runif(n) < plogis(eta - 1))
death <- rexp(n) * exp(-pmin(eta, 20))
death[n - 0:2] <- c(1, 2, 3) * 1e-7
censoring <- runif(n, 0, 2)
data <- data.frame(time = signif(pmin(death, censoring), 2), event = as.integer(death < censoring), response, psa, age)
write.csv(data, "skewed_data.csv", row.names = FALSE)

# coxph overflows on such values. At these slopes the three patients, who die first and in order, add nothing
# to the partial likelihood (under exp(-100)), so the fit is that of the others.
others <- data[data$psa < 1000, ]
control <- coxph.control(eps = 1e-12, toler.chol = 1e-13, iter.max = 100, timefix = FALSE)
cox <- function(formula, ties) coxph(formula, others, ties = ties, control = control)
alone <- cox(Surv(time, event) ~ psa, "efron")
write_json(
  list(
    logistic = unname(coef(suppressWarnings(
      glm(response ~ psa + age, binomial, data, control = glm.control(epsilon = 1e-14, maxit = 200))
    ))),
    efron = unname(coef(cox(Surv(time, event) ~ psa + age, "efron"))),
    breslow = unname(coef(cox(Surv(time, event) ~ psa + age, "breslow"))),
    alone = unname(c(coef(alone), sqrt(vcov(alone))))
  ),
  "skewed.json", digits = NA
)
