# Two scenarios of the simulation study in R, on data sets of its own: the book's check on survsel.
# From the repository's root, with survival and glmnet 5.0 or later:  Rscript scripts/simulation_r.R
# It writes data/results/simulation_r.csv, and resumes if it is interrupted.
suppressMessages({library(survival); library(glmnet)})
source("benchmarks/single_gene.R")

n <- 200
p <- 250
scenarios <- data.frame(
  case = c("A", "B"), rho = c(0, 0.6), n_true = c(10, 20), candidates = c(50, 60), replicates = c(100, 50)
)
finished <- "data/results/local/simulation_r"

simulate <- function(scenario) {
  x <- matrix(rnorm(n * p), n)
  x[, 1:10] <- sqrt(1 - scenario$rho) * x[, 1:10] + sqrt(scenario$rho) * rnorm(n)
  death <- rexp(n, 0.2 * exp(0.45 * rowSums(x[, 1:scenario$n_true])))
  end <- runif(n, 2, 5)
  list(x = x, y = Surv(pmin(death, end), death <= end))
}

elastic_net <- function(x, y, screened, alpha) {
  tune <- function() cv.glmnet(x[, screened], y, family = "cox", alpha = alpha, cox.ties = "efron")
  fits <- replicate(5, tune(), simplify = FALSE)
  lambda <- median(sapply(fits, `[[`, "lambda.min"))
  replace(numeric(p), screened, as.vector(coef(fits[[1]], s = lambda)))
}

run_replicate <- function(scenario) {
  data <- simulate(scenario)
  tests <- all_genes(data$x, data$y)
  slope <- tests["coef", ]
  p_value <- tests["p", ]
  coefs <- list(marsa = marsa(data$x, data$y, tests, scenario$candidates))
  for (level in c(0.05, 0.001)) coefs[[paste0("sgt_", level)]] <- slope * (p_value <= level)
  for (fdr in c(0.05, 0.1)) coefs[[paste0("fdr_", fdr)]] <- slope * (p.adjust(p_value, "BH") <= fdr)
  for (alpha in c(1, 0.7, 0.3)) {
    coefs[[paste0("enet_", alpha)]] <- elastic_net(data$x, data$y, p_value <= 0.2, alpha)
  }
  true <- 1:scenario$n_true
  sapply(coefs, function(coef) {
    c(sensitivity = mean(coef[true] > 0), specificity = mean(coef[-true] == 0), n_selected = sum(coef != 0))
  })
}

stored_replicate <- function(replicate, scenario) {
  file <- file.path(finished, paste0(scenario$case, replicate, ".rds"))
  if (!file.exists(file)) {
    set.seed(1000 * utf8ToInt(scenario$case) + replicate)
    saveRDS(run_replicate(scenario), file)
  }
  readRDS(file)
}

dir.create(finished, recursive = TRUE, showWarnings = FALSE)
rows <- lapply(split(scenarios, scenarios$case), function(scenario) {
  results <- simplify2array(lapply(1:scenario$replicates, stored_replicate, scenario))
  means <- apply(results, 1:2, mean)
  errors <- apply(results, 1:2, sd) / sqrt(scenario$replicates)
  data.frame(
    case = scenario$case, n = n, p = p, rho = scenario$rho, method = colnames(means)[col(means)],
    replicates = scenario$replicates, measure = rownames(means)[row(means)],
    mean = round(c(means), 4), se = round(c(errors), 4)
  )
})
write.csv(do.call(rbind, rows), "data/results/simulation_r.csv", row.names = FALSE, quote = FALSE)
unlink(finished, recursive = TRUE)
