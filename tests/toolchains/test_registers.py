"""A short loop that keeps a total on the stack gives the right answers, in up to twice the time.

gcc may start doing so after an edit elsewhere in the same function, though the loop has registers to spare.
"""

import importlib.util
import re

import pytest

from qpool._kernels import targets

from .tools import run, tool

SHORT_LOOP = 24  # Instructions. Such a round takes about half as long as a vector's trip through the stack.
STACK_SLOT = re.compile(r"(-?0x\w+)?\(%rsp\)|-0x\w+\(%rbp\)")


def inner_loops(listing):
    """Give the address and the instructions of each loop that has no other branch."""
    block = {}
    for address, instruction in re.findall(r"^ +(\w+):\t(.*)", listing, re.MULTILINE):
        block[address] = instruction.strip()
        if instruction.startswith(("j", "call", "ret")):
            if (back := re.match(r"j\w+ +(\w+)", instruction)) and back[1] in block:
                yield back[1], list(block.values())[list(block).index(back[1]) :]
            block = {}


def waits_for_the_stack(loop):
    """Whether a short loop reads a vector from the stack, and later writes it back."""
    read, written, carried = set(), set(), False
    for instruction in loop:
        if (slot := STACK_SLOT.search(instruction)) and re.search("%[yz]mm", instruction):
            stores = instruction.endswith(slot[0])
            carried |= stores and slot[0] in read
            if stores or slot[0] not in written:
                (written if stores else read).add(slot[0])
    return carried and len(loop) <= SHORT_LOOP


def test_a_spilled_total_is_noticed():
    spilled = "  10:\tvaddps 0x8(%rsp),%ymm1,%ymm0\n  16:\tvmovaps %ymm0,0x8(%rsp)\n  1c:\tjne    10 <sum>\n"
    [(_, loop)] = inner_loops(spilled)
    assert waits_for_the_stack(loop)
    assert not waits_for_the_stack(loop[::-1])


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in targets.BUILT if name != "baseline"])
def test_short_loops_keep_their_totals_in_registers(name):
    library = importlib.util.find_spec(f"qpool._kernels.{name}").origin
    loops = dict(inner_loops(run(tool("objdump"), "--disassemble", "--no-show-raw-insn", library)))
    assert len(loops) > 1000
    assert [address for address, loop in loops.items() if waits_for_the_stack(loop)] == []
