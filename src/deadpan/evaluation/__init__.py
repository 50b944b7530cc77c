"""Metrics, significance tests, experiments on stored traces, the report and `deadpan diff`."""
