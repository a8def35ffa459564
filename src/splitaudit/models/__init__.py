"""Learners: preprocessing, 1-NN, the baseline and scikit-learn estimators."""
