"""FCVG proper: Stable Video Diffusion, steered by the conditions from both keys at once."""
