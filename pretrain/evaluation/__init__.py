"""Suites of forecasting tasks, baselines, and scores through GluonTS."""
