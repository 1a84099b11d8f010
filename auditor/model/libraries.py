"""What LightGBM and XGBoost do in their own way."""

from typing import Any


def library_of(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def is_booster(model: Any, library: str) -> bool:
    """Whether it is the library's own kind of model, and not its scikit-learn estimator."""
    return type(model).__name__ == "Booster" and library_of(model) == library


def column_names(model: Any) -> list[str]:
    """Empty for a model that was fitted on an array, for whose columns LightGBM makes up names."""
    if is_booster(model, "lightgbm"):
        names = list(model.feature_name())
    elif is_booster(model, "xgboost"):
        names = list(model.feature_names or ())
    else:
        names = [str(name) for name in getattr(model, "feature_names_in_", ())]
    return [] if names == [f"Column_{at}" for at in range(len(names))] else names


def categories(model: Any) -> dict[int, list[Any]]:
    """The positions of the columns that it learnt as pandas categories, with those where it keeps them."""
    library = library_of(model)
    booster = model if is_booster(model, library) else getattr(model, "_Booster", None)
    if library == "xgboost" and booster is not None:
        return {at: [] for at, kind in enumerate(booster.feature_types or ()) if kind == "c"}
    if library == "lightgbm" and booster is not None:
        positions, known = booster.params.get("categorical_column", ()), booster.pandas_categorical or ()
        return dict(zip(positions, known, strict=True)) if len(positions) == len(known) else {}
    flags = getattr(model, "is_categorical_", None)
    return {} if flags is None else {at: [] for at, flag in enumerate(flags) if flag}


def settle(unfitted: Any, fitted: Any) -> None:
    """They stop early only with rows set aside, so a copy takes the rounds that the fitted one took."""
    if library_of(unfitted) == "lightgbm":
        stopping = {name: None for name in unfitted.get_params() if name.startswith("early_stopping")}
        unfitted.set_params(
            verbose=-1, n_jobs=1, n_estimators=fitted.best_iteration_ or unfitted.n_estimators, **stopping
        )
    elif library_of(unfitted) == "xgboost":
        unfitted.set_params(n_jobs=1)
        if unfitted.early_stopping_rounds:
            unfitted.set_params(early_stopping_rounds=None, n_estimators=fitted.best_iteration + 1)
