# A simulated table with a locked test set, a given split and a class of one row.
datasets:
  people: {files: people.csv, label: y, features: [x0, x1], identity: who, test: 0.25}
runs:
  people: {given: {column: kind, validation: [a]}, model: {sklearn: GaussianNB}}
