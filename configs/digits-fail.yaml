# Naive Bayes on the same digits. Its average looks fair, but this gate fails it on the digits that it confuses.
name: digits-bayes
predictions: digits.csv
columns: {truth: digit, prediction: bayes, id: image}
classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]

thresholds:
  balanced_accuracy: 0.80
  recall: {"*": 0.70, 0: 0.95}  # "*" is every digit not named
warn:
  balanced_accuracy: 0.90       # reported, never blocks

slices:
  - by: stroke
    thresholds: {accuracy: 0.80}
