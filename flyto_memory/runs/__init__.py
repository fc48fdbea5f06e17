"""Run state that is never recalled or synced: checkpoints and the event log."""
