# Writes made-up variables to the current folder, in each way that R can.
trials <- data.frame(
  id = 1:3, stimulus = factor(c("b", NA, "a")), key = c(" ", "NA", NA), rt = c(0.1, NA, Inf), correct = c(TRUE, NA, FALSE),
  day = as.Date(c("2024-02-29", NA, "1969-12-31")),
  at = as.POSIXct(c("2024-07-01 12:00:00.25", NA, "1960-01-01 00:00:00"), tz = "America/New_York")
)
tibble <- tibble::tibble(
  study = list(c(3, 5), 7, NULL), wait = as.difftime(1:3, units = "mins"), inner = tibble::tibble(a = 4:6),
  xy = matrix(1:6, 3, dimnames = list(NULL, c("x", "y"))), z = scale(c(1, 2, 3)), pixels = matrix(1:6 / 2, 3), wave = 1:3 * 1i
)
filtered <- trials[c(3, 1), c("id", "key")]
named <- data.frame(size = c(1.5, 2), row.names = c("ant", "bee"))
plain <- matrix(c(1:5, NA), 2)
distances <- dist(rbind(a = 0, b = 1, c = 4, d = 9))
confusions <- table(shown = c("a", "a", "b"), said = c("a", "b", "b"))
scores <- c(p1 = 0.5, p2 = 1)
words <- c("café", iconv("Bär", "UTF-8", "latin1"), "猫🐈", "")
compact <- data.frame(down = 3:1, real = as.numeric(2:4), sorted = sort(c(2.5, 1, 3)), text = as.character(c(7L, NA, 100000L)))
deferred <- as.character(c(1e5, 123456, 0.1 + 0.2, 1 / 3, 1e-4, 0.00012, -1e15, 1234567890123456, -Inf, NA))
writeLines(paste0(deferred[seq_along(deferred)]), "deferred.txt")
deferred <- as.character(c(1e5, 123456, 0.1 + 0.2, 1 / 3, 1e-4, 0.00012, -1e15, 1234567890123456, -Inf, NA))
# bit64 keeps an integer in a double's bits: here 2^53 + 1, -1 and NA.
big <- structure(readBin(as.raw(c(0, 32, 0, 0, 0, 0, 0, 1, rep(255, 8), 128, rep(0, 7))), "double", 3, endian = "big"), class = "integer64")
study <- list(title = "pilot", by.person = list(named, filtered))
records <- list(list(id = 1, key = "f"), list(key = "j", rt = 0.5))
cube <- array(1:8, c(2, 2, 2))
clock <- as.POSIXlt("2024-01-01")
unmarked <- rawToChar(as.raw(c(66, 228, 114)))
# Code must be passed over, whatever it holds.
compiled <- compiler::cmpfun(function(x, ...) { for (i in x) if (i) print(function(y) sum(y, i)); stats::sd(x) })
fit <- lm(size ~ 1, named)
scope <- new.env()
scope$self <- scope
scope$primitives <- list(sum, `if`, quote(a + b), expression(1), new("externalptr"), asNamespace("stats"))
s4 <- setClass("Thing", representation(x = "numeric"))(x = 1)
last <- 1:2

everything <- ls()
for (version in 3:2) {
  for (compress in c("gzip", "bzip2", "xz")) {
    save(list = everything, file = paste0(compress, version, ".RData"), version = version, compress = compress)
  }
  save(list = everything, file = paste0("plain", version, ".RData"), version = version, compress = FALSE)
}
writeBin(serialize(trials, NULL, xdr = FALSE), "native.rds")
saveRDS(trials, "ascii.rds", ascii = TRUE)
saveRDS(1:2e9, "huge.rds")
saveRDS(tibble, "tibble.rds", compress = FALSE)
saveRDS(list(compact, deferred, distances, compiled, records, trials), "mixed.rds", compress = FALSE)
invisible(runif(1))
save(.Random.seed, compiled, named, file = "image.RData")
