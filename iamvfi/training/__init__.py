"""Training for IAM-VFI. Inference never imports this package."""
