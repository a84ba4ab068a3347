"""Reproduce the single-input column of Table 2 in Breiman (2001), "Random Forests".

    python benchmarks/breiman.py FOLDER

100 trees that draw one column per split, tested on a random tenth of the rows, 100 times over. The paper's figures
are taken from transcriptions of the table.
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.model_selection import ShuffleSplit, cross_val_score
from timing import print_header, print_row

from ensemblage import RandomForestClassifier

PAPER = {"glass": 21.2, "pima_diabetes": 24.3, "sonar": 18.0, "ionosphere": 7.5, "vehicle": 26.4, "vowel": 3.3}


def main(folder):
    print_header("Table", "Test error (%)", "Breiman's", "Difference")
    for name, published in PAPER.items():
        X = pd.read_parquet(Path(folder) / f"{name}.parquet")
        y, splits = X.pop("target"), ShuffleSplit(100, test_size=0.1, random_state=0)
        error = 100 * (
            1 - cross_val_score(RandomForestClassifier(max_features=1, random_state=0), X, y, cv=splits).mean()
        )
        print_row(name, f"{error:.1f}", published, f"{error - published:+.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
