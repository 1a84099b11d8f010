"""Make the example tables from UCI's files: ``python datasets/build.py UCI_FOLDER [OUTPUT_FOLDER]``.

UCI_FOLDER holds adult.data, adult.test and german.data, gzipped or not.
"""

import sys
from pathlib import Path

import pandas as pd

ADULT = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)

# In UCI's order. The code A34 is value 4 of attribute 3; an empty mapping is a column of numbers.
GERMAN: dict[str, dict[int, str]] = {
    "checking_account": {1: "overdrawn", 2: "under 200 DM", 3: "200 DM or more", 4: "no account"},
    "duration_months": {},
    "credit_history": {
        0: "no credits or all repaid",
        1: "all repaid at this bank",
        2: "repaid on time so far",
        3: "past delays",
        4: "critical or credits elsewhere",
    },
    "purpose": {
        0: "new car",
        1: "used car",
        2: "furniture or equipment",
        3: "radio or television",
        4: "appliances",
        5: "repairs",
        6: "education",
        8: "retraining",
        9: "business",
        10: "other",
    },
    "amount": {},
    "savings": {
        1: "under 100 DM",
        2: "100 to 499 DM",
        3: "500 to 999 DM",
        4: "1000 DM or more",
        5: "unknown or no account",
    },
    "employed_since": {
        1: "unemployed",
        2: "under 1 year",
        3: "1 to 3 years",
        4: "4 to 6 years",
        5: "7 years or more",
    },
    "installment_rate": {},
    "personal_status": {
        1: "male divorced or separated",
        2: "female divorced, separated or married",
        3: "male single",
        4: "male married or widowed",
        5: "female single",
    },
    "other_debtors": {1: "none", 2: "co-applicant", 3: "guarantor"},
    "residence_since": {},
    "property": {
        1: "real estate",
        2: "savings plan or life insurance",
        3: "car or other",
        4: "unknown or none",
    },
    "age": {},
    "other_installments": {1: "bank", 2: "stores", 3: "none"},
    "housing": {1: "rent", 2: "own", 3: "free"},
    "existing_credits": {},
    "job": {
        1: "unskilled non-resident",
        2: "unskilled resident",
        3: "skilled",
        4: "manager or self-employed",
    },
    "dependants": {},
    "telephone": {1: "no", 2: "yes"},
    "foreign_worker": {1: "yes", 2: "no"},
}


def adult(folder: Path) -> pd.DataFrame:
    parts = [
        pd.read_csv(
            _find(folder, name), names=ADULT.split(), skipinitialspace=True, na_values="?", comment="|"
        )
        for name in ("adult.data", "adult.test")
    ]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(income=table["income"].str.rstrip("."))


def german(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(_find(folder, "german.data"), sep=" ", names=[*GERMAN, "credit_risk"])
    for number, (name, words) in enumerate(GERMAN.items(), 1):
        if words:
            table[name] = [words[int(code.removeprefix(f"A{number}"))] for code in table[name]]
    table.insert(len(GERMAN), "sex", [status.split()[0] for status in table["personal_status"]])
    return table.assign(credit_risk=table["credit_risk"].map({1: "good", 2: "bad"}))


def _find(folder: Path, name: str) -> Path:
    return folder / name if (folder / name).exists() else folder / f"{name}.gz"


if __name__ == "__main__":
    source = Path(sys.argv[1])
    output = Path(sys.argv[2]) if len(sys.argv) > 2 else Path(__file__).parent
    for build in (adult, german):
        build(source).to_csv(
            output / f"{build.__name__}.csv.gz", index=False, compression={"method": "gzip", "mtime": 0}
        )
