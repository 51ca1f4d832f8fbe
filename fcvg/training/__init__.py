"""Fine-tuning for FCVG. Inference never imports this package."""
