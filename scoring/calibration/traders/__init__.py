"""Calibration's strategies for the trading tasks: ways to be lucky, and one a task that knows the drift."""
