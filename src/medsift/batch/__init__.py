"""Long runs over many notes: streaming, workers, outputs and resuming."""
