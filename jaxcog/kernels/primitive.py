"""Through a primitive, a layer written for one word reaches a kernel that takes a block of them.

`vmap` folds its axis into the kernel's rows, and `grad` then calls the kernel's backward pass. With
`jax.custom_vjp` the order would be the other way round, and each word would get a weight gradient
of its own. Any other transformation, such as `jvp` or a second derivative, uses the reference.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array

from jaxcog.kernels import library

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Kernel:
    """`Kernel` is an operation whose C++ functions are `name` and `name_backward`.

    The backward one gets the arguments, the `kept` outputs, the tape and the outputs' gradients. It
    gives a gradient for each argument that is a float.
    """

    name: str
    reference: Callable[..., Sequence[Array]]  # for one row
    row_arguments: int  # so many come first and differ by row; the others are weights
    shared: tuple[int, ...] = ()  # row arguments of which neighbouring rows may have one copy
    kept: tuple[int, ...] = ()
    fixed: tuple[int, ...] = ()  # floats whose gradients only the reference can give
    tape: Callable[..., Shape] | None = None  # its shape, from the shapes of the arguments

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *arguments: Array) -> Sequence[Array]:
        """Apply the operation to one row."""
        if not self.is_native(*arguments):
            return self.reference(*arguments)
        count = self.row_arguments
        outputs = self.native(*(x[None] for x in arguments[:count]), *arguments[count:])
        return [jax.lax.squeeze(output, [0]) for output in outputs]

    def is_native(self, *arguments: Array) -> bool:
        """Tell whether this call can run in C++.

        The C++ takes float32, and no array without elements.
        """
        return library.chosen() != library.REFERENCE and all(
            x.size and x.dtype in (jnp.float32, jnp.int32, jnp.bool) for x in arguments
        )

    def native(self, *arguments: Array) -> list[Array]:
        """Apply the C++ to arguments that have an axis of rows."""
        return _forward_p.bind(*arguments, kernel=self, build=library.chosen(), is_taped=False)

    def on_rows(self, *arguments: Array) -> list[Array]:
        """Apply the reference to arguments that have an axis of rows."""
        of_rows, weights = arguments[: self.row_arguments], arguments[self.row_arguments :]
        of_rows = tuple(jnp.repeat(x, len(of_rows[0]) // len(x), 0) for x in of_rows)
        return list(jax.vmap(lambda *row: self.reference(*row, *weights))(*of_rows))


def _is_float(x: Any) -> bool:
    return x.dtype == jnp.float32


@cache
def _row_shapes(kernel: Kernel, *arguments: jax.ShapeDtypeStruct) -> list[Shape]:
    """Tracing the reference also gives its errors for shapes that do not fit."""
    return [output.shape for output in jax.eval_shape(kernel.reference, *arguments)]


def _forward_shapes(*arguments: Any, kernel: Kernel, is_taped: bool = False, **_: Any) -> list:
    row = [
        jax.ShapeDtypeStruct(x.shape[index < kernel.row_arguments :], x.dtype)
        for index, x in enumerate(arguments)
    ]
    shapes = [(arguments[0].shape[0], *shape) for shape in _row_shapes(kernel, *row)]
    shapes += [kernel.tape(*(x.shape for x in arguments))] if is_taped and kernel.tape else []
    return [jax.core.ShapedArray(shape, jnp.float32) for shape in shapes]


def _forward_native(*arguments: Array, kernel: Kernel, build: str, is_taped: bool) -> list[Array]:
    shapes = _forward_shapes(*arguments, kernel=kernel, is_taped=is_taped)
    return library.call(kernel.name, build, shapes, *arguments)


def _forward_reference(*arguments: Array, kernel: Kernel, is_taped: bool, **_: Any) -> list[Array]:
    outputs = kernel.on_rows(*arguments)
    tape = _forward_shapes(*arguments, kernel=kernel, is_taped=is_taped)[len(outputs) :]
    return outputs + [jnp.zeros(x.shape, x.dtype) for x in tape]


def _forward_batched(arguments: Sequence[Array], axes: Sequence[Any], **params: Any) -> tuple:
    kernel = params["kernel"]
    moved = {i: jnp.moveaxis(arguments[i], a, 0) for i, a in enumerate(axes) if a is not None}
    size, rows = len(next(iter(moved.values()))), jnp.shape(moved.get(0, arguments[0]))[0 in moved]

    def bind(changed: dict[int, Array]) -> list[Array]:
        return _forward_p.bind(*(changed.get(i, x) for i, x in enumerate(arguments)), **params)

    if size == 0 or max(moved) >= kernel.row_arguments:  # each has weights of its own
        outputs = jax.lax.map(bind, moved)
    else:
        for index, x in enumerate(arguments[: kernel.row_arguments]):
            if index not in moved and not (index in kernel.shared and len(x) == 1):
                moved[index] = jnp.broadcast_to(x, (size, *x.shape))
        folded = bind({i: x.reshape(-1, *x.shape[2:]) for i, x in moved.items()})
        outputs = [x.reshape(size, rows, *x.shape[1:]) for x in folded]
    return outputs, [0] * len(outputs)


def _forward_jvp(
    arguments: Sequence[Array], tangents: Sequence[Any], kernel: Kernel, build: str, is_taped: bool
) -> tuple[list[Array], list]:
    moving = tuple(i for i, x in enumerate(tangents) if not isinstance(x, ad.Zero))
    if set(moving) & set(kernel.fixed):
        reference = partial(_forward_reference, kernel=kernel, is_taped=is_taped)
        return jax.jvp(reference, list(arguments), list(map(ad.instantiate_zeros, tangents)))
    outputs = _forward_p.bind(*arguments, kernel=kernel, build=build, is_taped=True)
    outputs, tape = (outputs[:-1], outputs[-1:]) if kernel.tape else (outputs, [])
    changes = _tangent_p.bind(
        *arguments,
        *(outputs[i] for i in kernel.kept),
        *tape,
        *(tangents[i] for i in moving),
        kernel=kernel,
        build=build,
        count=len(arguments),
        moving=moving,
    )
    tape = tape if is_taped else []
    return outputs + tape, changes + [ad.Zero(jax.typeof(x).to_tangent_aval()) for x in tape]


def _varying(kernel: Kernel, arguments: Sequence[Array], indices: Sequence[int]) -> Callable:
    """Return the reference as a function of some of its arguments."""

    def function(*values: Array) -> list[Array]:
        changed = dict(zip(indices, values))
        return kernel.on_rows(*(changed.get(i, x) for i, x in enumerate(arguments)))

    return function


def _forward_transposed(gradients: Sequence[Any], *given: Any, kernel: Kernel, **__: Any) -> list:
    """JAX asks for this where a linear layer has been applied to a tangent."""
    linear = [i for i, x in enumerate(given) if ad.is_undefined_primal(x)]
    zeros = [jnp.zeros(given[i].aval.shape, given[i].aval.dtype) for i in linear]
    _, pull_back = jax.vjp(_varying(kernel, given, linear), *zeros)
    found = dict(zip(linear, pull_back(list(map(ad.instantiate_zeros, gradients)))))
    return [found.get(index) for index in range(len(given))]


def _tangent_shapes(*operands: Any, kernel: Kernel, count: int, **_: Any) -> list:
    return _forward_shapes(*operands[:count], kernel=kernel)


def _tangent_reference(
    *operands: Array, kernel: Kernel, count: int, moving: tuple[int, ...], **_: Any
) -> list[Array]:
    function, values = _varying(kernel, operands[:count], moving), [operands[i] for i in moving]
    return jax.jvp(function, values, list(operands[-len(moving) :]))[1]


def _tangent_transposed(
    gradients: Sequence[Any], *operands: Any, count: int, moving: tuple[int, ...], **params: Any
) -> list[Array | None]:
    known, tangents = operands[: -len(moving)], operands[-len(moving) :]
    found = _backward_p.bind(*known, *map(ad.instantiate_zeros, gradients), count=count, **params)
    by_index = dict(zip((i for i in range(count) if _is_float(known[i])), found))
    wanted = [by_index[i] if ad.is_undefined_primal(x) else None for i, x in zip(moving, tangents)]
    return [*[None] * len(known), *wanted]


def _backward_shapes(*operands: Any, count: int, **_: Any) -> list:
    return [jax.core.ShapedArray(x.shape, x.dtype) for x in operands[:count] if _is_float(x)]


def _backward_native(*operands: Array, kernel: Kernel, build: str, count: int) -> list[Array]:
    shapes = _backward_shapes(*operands, count=count)
    return library.call(f"{kernel.name}_backward", build, shapes, *operands)


def _backward_reference(*operands: Array, kernel: Kernel, count: int, **_: Any) -> list[Array]:
    floats = [i for i in range(count) if _is_float(operands[i])]
    function = _varying(kernel, operands[:count], floats)
    outputs, pull_back = jax.vjp(function, *(operands[i] for i in floats))
    return list(pull_back(list(operands[-len(outputs) :])))


def _primitive(name: str, shapes: Callable, reference: Callable, on_cpu: Callable) -> Primitive:
    """Make a primitive that every transformation replaces with its reference."""

    def batched(operands: Sequence[Array], axes: Sequence[Any], **params: Any) -> tuple:
        outputs = jax.vmap(partial(reference, **params), tuple(axes))(*operands)
        return outputs, [0] * len(outputs)

    def jvp(operands: Sequence[Array], tangents: Sequence[Any], **params: Any) -> tuple:
        filled = list(map(ad.instantiate_zeros, tangents))
        return jax.jvp(partial(reference, **params), list(operands), filled)

    def lower_for_cpu(context: Any, *operands: Any, **params: Any) -> Any:
        is_exported = context.module_context.lowering_parameters.for_export  # to run without us
        return mlir.lower_fun(reference if is_exported else on_cpu)(context, *operands, **params)

    primitive = Primitive(name)
    primitive.multiple_results = True
    primitive.def_abstract_eval(shapes)
    primitive.def_impl(lambda *operands, **params: _jitted(primitive, **params)(*operands))
    mlir.register_lowering(primitive, mlir.lower_fun(reference))
    mlir.register_lowering(primitive, lower_for_cpu, "cpu")
    batching.primitive_batchers[primitive] = batched
    ad.primitive_jvps[primitive] = jvp
    return primitive


@cache
def _jitted(primitive: Primitive, **params: Any) -> Callable:
    """Outside `jit` a primitive is compiled alone, also where the user has turned `jit` off."""
    return jax.disable_jit(False)(jax.jit(partial(primitive.bind, **params)))


_forward_p = _primitive("kernel", _forward_shapes, _forward_reference, _forward_native)
_tangent_p = _primitive("kernel_tangent", _tangent_shapes, _tangent_reference, _tangent_reference)
_backward_p = _primitive("kernel_backward", _backward_shapes, _backward_reference, _backward_native)
batching.primitive_batchers[_forward_p] = _forward_batched
ad.primitive_jvps[_forward_p] = _forward_jvp
ad.primitive_transposes[_forward_p] = _forward_transposed
ad.primitive_transposes[_tangent_p] = _tangent_transposed
