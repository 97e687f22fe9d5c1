"""Global AUC growth and `tune`, beside what they are measured against."""

from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from benchmarks.protocol import data_files, read_set
from benchmarks.timing import machine, race, repeated, report, workload
from skewtree import TreeClassifier, tune

GRID = {
    "criterion": ["entropy", "gini"],
    "min_samples_leaf": [1, 5, 10, 20, 50],
    "max_depth": [2, 4, 6, 8, 10],
}


def two_classes():
    X, y = workload(1_000_000)
    for guard in (False, True):
        trees = {
            name: TreeClassifier(criterion, max_leaves=64, guard=guard)
            for name, criterion in (("skewtree", "auc_global"), ("our entropy tree", "entropy"))
        }
        times = race({name: lambda tree=tree: tree.fit(X, y) for name, tree in trees.items()})
        report(f"auc_global, 1,000,000 x 20, 64 leaves, guard={guard}", times)


def ten_classes():
    X, y = read_set(data_files("paper")["yeast"])
    X, tree = X.to_numpy(), TreeClassifier("auc_global", max_leaves=32, guard=False)
    peer = repeated(lambda: DecisionTreeClassifier(random_state=0).fit(X, y), 10)
    times = race({"skewtree": lambda: tree.fit(X, y), "10 scikit-learn trees": peer})
    report(f"auc_global, yeast, {tree.get_n_leaves()} leaves", times)


def tuning(n_rows):
    X, y = workload(n_rows)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    ours = TreeClassifier(cost="equal", guard=False, max_leaves=None)
    theirs = GridSearchCV(DecisionTreeClassifier(random_state=0), GRID, cv=folds, n_jobs=2)
    contenders = {
        "skewtree": lambda: tune(ours, GRID, X, y, cv=folds, outer=None, n_jobs=2, progress=False),
        "GridSearchCV": lambda: theirs.fit(X, y),
    }
    report(f"tune, 50 points x 10 folds, {n_rows:,} rows", race(contenders, patience=10))


if __name__ == "__main__":
    machine()
    two_classes()
    ten_classes()
    tuning(1000)
    tuning(50_000)
