# One R peer, serving the requests of benchmarks/peers.py: Rscript peers.R PEER
peer <- commandArgs(TRUE)[1]
suppressMessages({library(survival); library(peer, character.only = TRUE); library(jsonlite)})

script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(gsub("~+~", " ", script, fixed = TRUE)), "single_gene.R"))

simulation <- function(x, y, size) {
  tests <- all_genes(x, y); screened <- tests["p", ] <= 0.2
  p.adjust(tests["p", ], "BH"); p.adjust(tests["p", screened], "BH")
  for (alpha in c(1, 0.7, 0.5, 0.3)) {
    fits <- replicate(5, cv.glmnet(x[, screened], y, family = "cox", alpha = alpha, cox.ties = "efron"), simplify = FALSE)
    coef(fits[[1]], s = median(sapply(fits, `[[`, "lambda.min")))
  }
  marsa(x, y, tests, size)
}

# Each returns coefficients: a column per lambda if it has a grid.
run <- function(job, x) {
  y <- if (is.null(job$entry)) Surv(job$time, job$event) else Surv(job$entry, job$time, job$event)
  if (!is.null(job$stratum)) y <- stratifySurv(y, job$stratum)
  if (job$model == "simulation") return(simulation(x, y, job$n_candidates))
  if (peer == "survival") {
    tests <- all_genes(x, y)
    return(if (job$model == "marsa") marsa(x, y, tests, job$n_candidates) else tests["coef", ])
  }
  if (peer == "glmnet") {
    own <- if (job$model == "cox") list(y = y, family = "cox", cox.ties = job$ties) else list(y = job$event, family = "binomial")
    settings <- c(list(x = quote(x), alpha = job$l1_ratio, lambda = job$lams), own)
    return(if (job$tuned) do.call("cv.glmnet", c(settings, list(foldid = job$fold)))$glmnet.fit$beta else do.call("glmnet", settings)$beta)
  }
  if (peer == "ahaz") {
    # It rescales the weights to sum to p, which the lambdas undo.
    settings <- list(y, quote(x), standardize = FALSE, penalty.wgt = job$gene_weights, lambda = job$lams * mean(job$gene_weights))
    if (!job$tuned) return(do.call("ahazpen", settings)$beta)
    tune <- cv.control()  # its own check of `foldid` fails on current R
    tune$getfolds <- function(n) list(nfolds = max(job$fold), all.folds = split(seq_len(n), job$fold))
    return(do.call("tune.ahazpen", c(settings, list(tune = tune)))$fit$beta)
  }
  if (peer == "ncvreg") return(cv.ncvsurv(x, y, penalty = job$penalty, lambda = job$lams, fold = job$fold, returnX = FALSE)$fit$beta)
  cv.CoxBoost(job$time, job$event, x, K = max(job$fold), folds = split(seq_along(job$fold), job$fold))
  fit <- CoxBoost(job$time, job$event, x, stepno = max(job$n_steps, 1))
  coef(fit, at.step = job$n_steps, scaled = FALSE) / fit$sdx
}

serve <- function(folder) {
  job <- fromJSON(file.path(folder, "job.json"))
  x <- matrix(readBin(file.path(folder, "x.bin"), "double", job$n * job$p), job$n)
  child <- parallel::mcparallel(silent = TRUE, {
    seconds <- c()
    while (sum(seconds) < job$patience && length(seconds) < 20) {
      start <- Sys.time(); coefficients <- suppressWarnings(run(job, x))
      seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
    }
    writeBin(c(min(seconds), if (length(coefficients)) as.vector(as.matrix(coefficients))), file.path(folder, "answer.bin"))
    "done"
  })
  answer <- parallel::mccollect(child, wait = FALSE, timeout = job$cap + job$patience)
  if (!is.null(answer)) return(gsub("\n", " ", paste(answer[[1]], collapse = " ")))
  tools::pskill(child$pid, tools::SIGKILL); suppressWarnings(parallel::mccollect(child))
  "capped"
}

cat(as.character(packageVersion(peer)), "\n", sep = "")
requests <- file("stdin", "r")
while (length(folder <- readLines(requests, 1))) cat(serve(folder), "\n", sep = "")
