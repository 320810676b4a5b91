"""spconv's switches. Each is read whenever a layer runs."""

SPCONV_ALLOW_TF32 = False  # fp32 convolutions on a GPU round their inputs to tf32
