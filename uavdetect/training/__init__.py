"""Training: its settings, the one loop, the run folder and its event log."""
