"""Four public regression tables from the UCI repository, and the splits to judge them on.

yacht: Gerritsma et al. (1981). energy: Tsanas and Xifara (2012). concrete: Yeh (1998).
power-plant: Tüfekci and Kaya (2014).
"""

import os

import numpy as np
from sklearn.datasets import fetch_file
from sklearn.model_selection import KFold

SOURCE = (
    "https://raw.githubusercontent.com/yaringal/DropoutUncertaintyExps/"
    "6eb4497628d12b0f300f4b4f6bdc386bebad565c/UCI_Datasets/{}/data/data.txt"
)
TABLES = {
    "yacht": "00dfecc0fc01ddd4c90b558a3ac11b246df8ebcfea130724223475a9a67f0ea1",
    "energy": "7f8bf024cea437267d56be99b7af7bb3faebec8a7bccfbb20d06d52d9372a950",
    "concrete": "43d290fd2c2a399ad7e62c45cab5337ba94ece69ebdcf5875aa668cb886243de",
    "power-plant": "daebd20c408dfc5c4979604f240e891be162c3a5d00d662380aa669044a1fb31",
}
FOLDS = KFold(5, shuffle=True, random_state=0)


def load_table(name):
    """Return X and y, downloading the file once into $ANNEST_DATA."""
    path = fetch_file(
        SOURCE.format(name), os.environ.get("ANNEST_DATA"), f"{name}.txt", sha256=TABLES[name]
    )
    table = np.loadtxt(path)
    return table[:, :-1], table[:, -1]
