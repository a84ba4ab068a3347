"""Writing an ONNX graph one operator at a time."""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ensemblage.base.extras import import_extra

OPSETS = {"": 21, "ai.onnx.ml": 5}  # The first in which trees give float64, and can split on sets.
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")
_MOST_BYTES = 2**31 - 2**24  # Protobuf's limit, less some room for names.
ROWS = "rows"


class Output(NamedTuple):
    value: str
    dtype: Any
    shape: tuple[int, ...] = ()  # Of one row.


class Graph:
    """A value is known by its name. Anything else that is given to an operator becomes a constant."""

    def __init__(self, owner: str) -> None:
        self.onnx, self.owner = import_extra("onnx", "onnx"), owner
        opsets = [self.onnx.helper.make_opsetid(*opset) for opset in OPSETS.items()]
        version = self.onnx.helper.find_min_ir_version_for(opsets)
        self.model = self.onnx.ModelProto(ir_version=version, opset_import=opsets, producer_name="ensemblage")
        self.model.graph.name = owner
        self._body, self._taken, self._numbers, self._bytes = self.model.graph, set[str](), count(), 0

    def reserve(self, n_bytes: int) -> None:
        """To be called before anything large is built."""
        self._bytes += n_bytes
        if self._bytes > _MOST_BYTES:
            raise ValueError(f"{self.owner} is too large for ONNX, whose models hold 2 GB. Fit fewer or smaller trees.")

    def input(self, name: str, dtype: Any, shape: tuple[int, ...] = ()) -> str:
        """Inputs come first, so that they get the names that they ask for."""
        self._body.input.append(self._typed(Output(name := self._claim(name), dtype, shape)))
        return name

    def output(self, name: str, output: Output) -> None:
        self._body.node.add(op_type="Identity", input=[output.value], output=[name := self._claim(name)])
        self._body.output.append(self._typed(output._replace(value=name)))

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.add_several(1, operator, *inputs, **attributes)[0]

    def add_several(self, n_outputs: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        """An attribute that is an array becomes a tensor, unless it holds int64, which ONNX takes as a list."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [self._fresh(operator) for _ in range(n_outputs)]
        domain = "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        node = self._body.node.add(op_type=operator, domain=domain, input=names, output=outputs)
        for key, value in attributes.items():
            if isinstance(value, np.ndarray) and value.dtype == np.int64:  # `make_attribute` would check each item.
                node.attribute.add(name=key, type=self.onnx.AttributeProto.INTS).ints.extend(value.tolist())
            else:
                value = self.onnx.numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
                node.attribute.append(self.onnx.helper.make_attribute(key, value))
        return outputs

    def cast(self, value: str, dtype: Any) -> str:
        return self.add("Cast", value, to=self._type(dtype))

    def fold(self, step: Callable[[str, str], str], start: Output, items: str) -> str:
        """`start`, updated by `step(state, item)` for each column of the int64 `items` in turn."""
        outer, self._body = self._body, self.onnx.GraphProto(name=self._fresh("step"))
        state, item = self.input(self._fresh("state"), *start[1:]), self.input(self._fresh("item"), np.int64)
        self._body.output.append(self._typed(start._replace(value=step(state, item))))
        body, self._body = self._body, outer
        return self.add("Scan", start.value, self.add("Transpose", items), body=body, num_scan_inputs=1)

    def _claim(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _fresh(self, stem: str) -> str:
        return self._claim(f"{stem}_{next(self._numbers)}")

    def _constant(self, value: Any) -> str:
        self._body.initializer.append(
            self.onnx.numpy_helper.from_array(np.asarray(value), name := self._fresh("constant"))
        )
        return name

    def _type(self, dtype: Any) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def _typed(self, output: Output) -> Any:
        return self.onnx.helper.make_tensor_value_info(output.value, self._type(output.dtype), [ROWS, *output.shape])
