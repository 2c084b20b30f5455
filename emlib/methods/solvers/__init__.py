"""The numerical work behind the estimators, on plain arrays."""
