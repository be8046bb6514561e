"""Other systems' pooling, under their own parameter names. Each function gives an operator with qpool's lifecycle.

An operator gives its system's answer or refuses with the reason. No module imports its system.
"""

from qpool.compat import acl, megengine, onnx, paddle, qnnpack, tflite, torch, xnnpack

__all__ = ["acl", "megengine", "onnx", "paddle", "qnnpack", "tflite", "torch", "xnnpack"]
