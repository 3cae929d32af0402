# The SVM in a simulated production that ends on 2026-03-15, with a scanner that gets noisier.
# Run it with: quality-gate audit configs/digits-audit.yaml --as-of 2026-03-16
name: digits-weekly
predictions: digits-weekly.csv
columns: {truth: digit, prediction: svm, time: scanned_on}
classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]

thresholds:
  accuracy: 0.92
audit:
  every: week
  last: 4       # the latest four complete weeks are judged; earlier ones are only shown
  max_age: 3d   # inconclusive if the feed has stopped
