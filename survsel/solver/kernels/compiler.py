"""A Numba compiler that marks every loop as short, and makes machine code only for what Python calls.

LLVM unrolls loops for arrays of thousands. Ours mostly run over a few dozen genes or samples, so that would
slow MUB by up to a half, and compilation by a fifth. The marks are on our own functions only.
"""

import gc
from typing import Any

from llvmlite import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _MarkLoops(Lower):
    def post_lower(self) -> None:
        super().post_lower()
        node = self.module.add_metadata
        hints = [["llvm.loop.interleave.count", ir.IntType(32)(1)], ["llvm.loop.unroll.runtime.disable"]]
        mark = node(["a short loop"])
        mark.operands = (mark, *map(node, hints))  # LLVM wants a loop's mark to start with itself
        for block in self.function.blocks:  # it ignores the mark on a branch that closes no loop
            if block.is_terminated and block.terminator.opname == "br":
                block.terminator.set_metadata("llvm.loop", mark)


class _LinkedLibrary(JITCodeLibrary):
    """Optimised code that callers link in. It needs no machine code of its own."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringPass(NativeLowering):
    _name = "survsel_lowering"
    lowering_class: Any = _MarkLoops

    def run_pass(self, state: Any) -> Any:
        if not state.flags.no_cpython_wrapper:
            return super().run_pass(state)
        # Only kernels call this function, so its own machine code, a seventh of the time, would go unused.
        state.library = _LinkedLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.flags.no_compile = True
        super().run_pass(state)
        # Numba wants a unique built-in as the function's key, though nothing ever calls it.
        state.cr = state.cr._replace(cfunc=[].clear)
        state.targetctx.insert_user_function(state.cr.cfunc, state.cr.fndesc, [state.library])
        return True


class KernelCompiler(CompilerBase):
    def compile_extra(self, func: Any) -> Any:
        # Compiling makes millions of objects that stay in use. Searching them for garbage takes an eighth of
        # its time. Numba compiles in one thread at a time, so the old setting is safely put back.
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if was_enabled:
                gc.enable()

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_LoweringPass if step is NativeLowering else step, about) for step, about in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
