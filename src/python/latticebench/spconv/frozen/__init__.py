"""`freeze`: a model for inference, with as little as possible left to do for each cloud."""
