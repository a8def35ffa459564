"""Every threshold of the search for undeclared partitions, with its reason."""

# Which partitions are candidates

# With fewer groups, holding out one of them leaves too few to learn from.
MIN_HELD_OUT_GROUP_COUNT = 4
# With fewer values a column may well be a category, and there are too few clusters for a z-score.
MIN_GROUP_COUNT = 8
# Groups of equal size come from a study's design, and may be fewer.
MIN_DESIGNED_GROUP_COUNT = 5
# A value that holds more of the rows is a default or a placeholder, and cannot be held out.
MAX_GROUP_FRACTION = 0.4
# Rows that share their group with no other row cannot leak. Nor can a few move a score.
MIN_SHARED_FRACTION = 0.2
# An order is cut into this many blocks. Holding out so thin a slice of a smooth measurement costs
# nothing, because its neighbors interpolate it; a slice of an autocorrelated series costs a lot.
BLOCK_COUNT = 24
# A forward split predicts each period but the first, as five folds by time do.
PERIOD_COUNT = 6
# A sample of a long table keeps adjacent rows only if it draws whole blocks, of this many rows.
SHORT_BLOCK_SIZE = 60
# A clock covers its range about evenly, and a measurement has a peak and tails. This bounds the
# Kolmogorov-Smirnov distance of a number from the uniform distribution.
MAX_CLOCK_UNEVENNESS = 0.25
# A column is sorted in an order if this fraction of its changes have one direction. The others are
# restarts, as in a file that is sorted within each class.
MIN_SORTED_FRACTION = 0.95
# The rank correlation up to which two numbers may be the ends of a pair.
MAX_PAIR_CORRELATION = 0.3
# Two coordinates have one unit, so their spreads are of one magnitude.
MAX_COORDINATE_SPREAD_RATIO = 5
# Standardized features and ratios lie around zero, where the globe has only sea. Projected
# coordinates are measured from a distant origin.
MIN_DEGREES, MIN_METRES = 5, 10_000
# Texts are near-duplicates from this cosine of their TF-IDF vectors, about one word in five apart.
MIN_TEXT_SIMILARITY = 0.75
# With fewer words on average a text is a name or a code, in which every word matters.
MIN_WORD_COUNT = 6

# Repeated rows are copies if their labels differ at most this often, relative to other rows.
MAX_RELATIVE_DISAGREEMENT = 0.25

# Which candidates look like identifiers

# Most categories have fewer levels, and most studies more subjects.
MIN_IDENTIFIER_COUNT = 20
# The standard deviation of the groups' sizes over their mean. A measurement's popular values give
# more than the first, and only a design gives less than the second.
MAX_SIZE_VARIATION, MAX_BALANCED_SIZE_VARIATION = 0.7, 0.25
# The file's order is plausible if this fraction of nearest neighbors, beyond the next as many rows,
# lie within one of these numbers of rows.
MIN_ADJACENT_FRACTION, ADJACENCY_WINDOWS = 0.1, (5, 30)
# Ages, scores and other measurements in whole numbers seldom use more values evenly.
MAX_SCALE_LENGTH = 100
# Serial numbers skip some values, but use at least this fraction of their range.
MIN_SERIAL_DENSITY = 0.1

# Which candidates are confirmed

# The screen only saves refits, so it passes anything that might have a third of MIN_EFFECT.
MIN_SCREENED_EFFECT = 0.01
# The ROC AUC or R² from which an effect is material.
MIN_EFFECT = 0.03
# From this many nats, a row's neighbors are in its group too often for chance.
MIN_INFORMATION = 0.1
# An effect or an information of this size is evidence by itself. A scenario without an alarm only
# states a score, so it needs just two of three: this effect, this information and plausibility.
CLEAR_EFFECT, CLEAR_INFORMATION = 0.05, 0.25
# Each table tests several candidates, and most tables have no leak. The lower z-score is enough
# where the information has shown that the groups are real.
MIN_Z_SCORE, MIN_INFORMED_Z_SCORE = 3.0, 2.0
# Withholding a category, a range of a measurement or a stretch of a sorted file costs a little in
# many independent tables. So a candidate that is not plausible needs this product of its effect and
# its z-score: a large effect, or an overwhelming one.
MIN_IMPLAUSIBLE_EVIDENCE = 0.5
# Most files are sorted by something, and withholding a stretch of one costs a little.
MIN_ORDER_EFFECT = 0.05
# Clusters are computed from the features, so withholding them costs any model something.
MIN_CLUSTER_EFFECT = 0.2

# Which scenarios are shown without an alarm

# Unconfirmed partitions fill the scenarios up to this many.
SCENARIO_COUNT = 3
# Up to so many features are tried as dominant, if one alone explains this share of the label.
MAX_DOMINANT_COUNT, MIN_DOMINANT_SCORE = 6, 0.2
# Any model is worse without a large share of its features, so at most one in so many is dominant.
MIN_FEATURE_RATIO = 3
# They are dominant if a forest's error grows by this factor without them, and by CLEAR_EFFECT.
MIN_ERROR_RATIO = 1.5

# Which confirmed partitions are reported

# One partition accounts for another if it has this fraction of its effect and, for a plausible one,
# of the neighbors that it contains.
MIN_EXPLAINED_FRACTION = 0.8
# The honest score uses the first partition, so one with under this fraction of another's effect
# does not come first.
MINOR_EFFECT_FRACTION = 0.2
# Near-duplicates are found in the features, which inflates their information.
NEAR_DUPLICATE_WEIGHT = 0.5
# A number is ordered if the neighbors of a new value lie this close to it, relative to any rows.
MAX_ORDERED_DISTANCE = 0.5
# Test rows settle a partition by their majority.
MIN_SETTLING_FRACTION = 0.5
# More scenarios or columns than this are not read.
MAX_PARTITION_COUNT = 4
MAX_SHIFTED_COLUMN_COUNT = 3
MAX_UNCONFIRMED_COUNT = 2

# Duplicates and near-duplicates

# Duplicates are too precise to coincide if their nearest other rows differ in this fraction of the
# features.
MIN_DIFFERING_FRACTION = 0.75
# Agreement on the label says nothing unless coincidences would have disagreed this many times and,
# for near-duplicates, in this fraction of all rows.
MIN_EXPECTED_DISAGREEMENT_COUNT, MIN_EXPECTED_DISAGREEMENT_FRACTION = 3, 0.01
# Fewer pairs or rows give no stable rate of disagreement, and no estimate of the dimension.
MIN_PAIR_COUNT, MIN_SURVEYED_COUNT = 20, 40
# Neighbors share a feature with fewer values by construction, so it tells nothing of closeness.
MIN_MEASURED_VALUE_COUNT = 5
# Where rows lie smoothly in k dimensions, the k-th powers of the distances into four random
# quarters are independent exponentials. Sorted, the first is under 0.003 of the third one time in
# a hundred, and the median of log(fourth / third) is 0.53.
NEAR_DISTANCE_QUANTILE, NEAR_PROBABILITY, MEDIAN_LOG_STEP = 0.003, 0.01, 0.53
# In many dimensions that ratio of distances tends to 1, at which nothing is a copy.
MAX_NEAR_RATIO, MAX_THINNED_NEAR_RATIO = 0.3, 0.1
# A row with many copies has one in every quarter. So the third distance counts as at least this
# fraction of its median, and the test is repeated on thinner samples if it holds for enough rows.
MIN_REFERENCE_FRACTION, THINNING_FACTOR, MIN_THINNED_NEAR_FRACTION = 0.15, 12, 0.12
# There are near-duplicates if four times as many rows as by chance have one, at this level.
MIN_NEAR_FRACTION, NEAR_ALPHA = 0.04, 0.002
# Copies are linked up to this multiple of the distance that nine in ten near pairs are within.
LINK_RADIUS_FACTOR = 1.5

# Cost

# The rows whose nearest neighbor is searched, and the rounds of linking, each halving the groups.
SURVEY_SIZE, MAX_LINK_ROUND_COUNT = 3000, 12
# Candidates are built on at most this many rows and cells. Groups of four in a million shuffled
# rows still leave thousands of related rows in it.
MAX_POOL_ROW_COUNT = 40_000
MAX_POOL_CELL_COUNT = 1_000_000
# Of a wider table, the columns with the most repeated values are tried.
MAX_COLUMN_COUNT = 100
# Clusters and texts need every row. Clustering takes time as rows squared times features.
MAX_CLUSTERING_COST = 3e8
MAX_TEXT_ROW_COUNT = 20_000
# The rows of one fit. An ROC AUC on them has a standard error of a third of MIN_EFFECT.
SAMPLE_SIZE = 2000
# The rows on which a median or a rate of distances is estimated.
QUERY_COUNT = 400
MAX_REFIT_COUNT = 6
FOLD_COUNT = 4
# Trees times rows in one fit. A small table gets more trees, up to so many for each fold.
FOREST_ROW_COUNT = 48_000
MAX_REPEAT_COUNT = 20
# Random splits tried at each node: the square root of the number of features, within these bounds.
MIN_SPLIT_TRIAL_COUNT, MAX_SPLIT_TRIAL_COUNT = 4, 8
# Rows that are still together at this depth are nearly identical.
MAX_TREE_DEPTH = 28
# A forest's votes take one column for each class, so rarer classes are pooled.
MAX_CLASS_COUNT = 20
