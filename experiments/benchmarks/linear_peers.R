# One peer's fit, for linear_against_peers.py. Arguments: FOLDER PEER TRAIN TEST MARKERS [SETTING]
# Reads the rows of x.bin (training samples first) and y.bin. Writes out.bin: the CPU seconds of the
# fit, the model's size, then the predictions for the test samples.

arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
sizes <- as.integer(arguments[3:5])
setting <- as.numeric(arguments[6])
x <- matrix(readBin("x.bin", "double", (sizes[1] + sizes[2]) * sizes[3]), ncol = sizes[3], byrow = TRUE)
colnames(x) <- paste0("m", seq_len(ncol(x)))
y <- readBin("y.bin", "double", sizes[1])
test <- x[-seq_along(y), , drop = FALSE]
x <- x[seq_along(y), ]

peers <- list(
  glmnet = function() {
    fit <- cv.glmnet(x, y, alpha = setting, nfolds = 5)
    function() c(fit$nzero[fit$index["min", 1]], predict(fit, test, s = "lambda.min"))
  },
  pls = function() {
    fit <- plsr(y ~ x, ncomp = setting, validation = "CV", segments = 5)
    best <- which.min(fit$validation$PRESS)
    function() c(best, predict(fit, test, ncomp = best))
  },
  BGLR = function() {
    terms <- list(list(X = x, model = "BayesB"))
    fit <- BGLR(y, ETA = terms, nIter = setting, burnIn = setting %/% 5, verbose = FALSE)
    function() c(sum(fit$ETA[[1]]$d), fit$mu + test %*% (fit$ETA[[1]]$b))
  },
  bnlearn = function() {
    data <- data.frame(x, y)
    blanket <- learn.mb(data, "y", method = "iamb", test = "cor", alpha = setting)
    fit <- lm(y ~ ., data[c(blanket, "y")])
    function() c(length(blanket), predict(fit, data.frame(test)))
  }
)

suppressMessages(library(arguments[2], character.only = TRUE))
set.seed(0)
seconds <- system.time(result <- peers[[arguments[2]]]())
writeBin(as.double(c(seconds[["user.self"]] + seconds[["sys.self"]], result())), "out.bin")
