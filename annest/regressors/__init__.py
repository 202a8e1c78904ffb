"""The five regressors: thin estimators that validate, scale, solve and store."""
