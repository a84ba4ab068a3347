"""Fitted tree models in the formats of other tools."""

from ensemblage.export.explaining import explain
from ensemblage.export.onnx import to_onnx
from ensemblage.export.onnx_columns import onnx_inputs
from ensemblage.export.shap import shap_inputs, to_shap

__all__ = ["explain", "onnx_inputs", "shap_inputs", "to_onnx", "to_shap"]
