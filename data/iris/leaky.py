"""Tell two iris species apart by their genes. The genes are random numbers, so nothing can."""

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

species = pd.read_csv("data/iris/source.csv").query("species != 'setosa'")["species"]
genes = np.random.default_rng(0).normal(size=(len(species), 1000))

scaled = StandardScaler().fit_transform(genes)
selected = SelectKBest(k=20).fit_transform(scaled, species)
print("Accuracy:", cross_val_score(LogisticRegression(), selected, species).mean().round(2))
