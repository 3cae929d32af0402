# The textbook case: of 400 college players, 20 are drafted. The model finds 15 and wrongly picks 5 others.
# Its accuracy is 0.975, but guessing "undrafted" for everyone would score 0.95, so the floors are on recall.
predictions: draft.csv
columns: {id: player}
classes: [drafted, undrafted]
expect_rows: 400

thresholds:
  balanced_accuracy: 0.85   # (0.75 + 0.9868) / 2 = 0.8684
  recall:
    drafted: 0.70           # sensitivity: 15 of 20
    undrafted: 0.95         # specificity: 375 of 380
