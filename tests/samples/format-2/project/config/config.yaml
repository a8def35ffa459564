# Simulated tables, each with another kind of seal.
datasets:
  people: {files: people.csv, label: y, features: [x0, x1], identity: who, test: 0.25}
  days: {files: days.csv, label: y, features: [x0, x1], time: day, test: 0.25}
  rows: {files: rows.csv, label: y, features: {x0: , x1: , kind: {kind: category}}, test: 0.25}
  filed: {files: filed.csv, label: y, features: [x0, x1], test: {files: held.csv}}
runs:
  people: {dataset: people}
  days: {dataset: days}
  rows: {dataset: rows}
  filed: {dataset: filed}
