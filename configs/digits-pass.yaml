# A support vector machine on ten handwritten digits; make_digits.py made the table. This gate passes.
name: digits-svm
predictions: digits.csv
columns: {truth: digit, prediction: svm, baseline: bayes, id: image}
classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]

judge: strict               # the lower confidence bound must meet each floor
thresholds:
  balanced_accuracy: 0.95
  recall: 0.85              # for every digit
max_regression:
  balanced_accuracy: -0.05  # negative: it must beat the baseline by 0.05

slices:
  - by: stroke
    require: [thin, thick]
    thresholds: {accuracy: 0.95}
