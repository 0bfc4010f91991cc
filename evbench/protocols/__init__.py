"""An Index in, folds out; and the audit of a dataset."""
