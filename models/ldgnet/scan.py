"""The selective scan at the heart of a VSS block."""

import logging
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

RADIX = 4
"""Steps merged at each level of the portable scan."""

Scan = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]


def selective_scan(u: Tensor, delta: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """Run h[t] = exp(delta[t] a) h[t-1] + delta[t] b[t] u[t], and return y[t] = c[t] . h[t].

    u, delta and the result are (batch, directions, length, channels); a is (directions, channels,
    states) and negative; b and c are (batch, directions, length, states). The result is cubic in
    its inputs and sums thousands of terms, so it is never computed in half precision.
    """
    dtype = torch.promote_types(u.dtype, torch.float32)
    scan = cuda_scan() if u.is_cuda and dtype == torch.float32 else portable_scan
    with torch.autocast(u.device.type, enabled=False):
        return scan(u.to(dtype), delta.to(dtype), a.to(dtype), b.to(dtype), c.to(dtype))


def portable_scan(u: Tensor, delta: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """The scan in plain tensor operations, which train, export and run on any device."""
    drive = delta * u
    first, *others = (
        linear_recurrence(torch.exp(delta * a[:, None, :, n]), drive * b[..., n : n + 1]) * c[..., n : n + 1]
        for n in range(a.shape[-1])
    )
    return sum(others, first)


def linear_recurrence(decay: Tensor, drive: Tensor) -> Tensor:
    """Solve h[t] = decay[t] h[t-1] + drive[t] along axis 2, in linear work and logarithmic depth.

    Each group of RADIX steps collapses to one step, the shorter sequence is solved the same way,
    and its states seed the groups. Decays are only ever multiplied, never divided, so nothing
    can overflow in either the values or the gradients.
    """
    batch, directions, length, channels = (int(size) for size in drive.shape)
    if length == 1:
        return drive
    if spare := -length % RADIX:
        padding = (0, 0, 0, spare)
        return linear_recurrence(functional.pad(decay, padding), functional.pad(drive, padding))[:, :, :length]

    decays = decay.reshape(batch, directions, -1, RADIX * channels).split(channels, dim=3)
    drives = drive.reshape(batch, directions, -1, RADIX * channels).split(channels, dim=3)
    group_decay, group_drive = decays[0], drives[0]
    for step in range(1, RADIX):
        group_decay = group_decay * decays[step]
        group_drive = group_drive * decays[step] + drives[step]
    group_ends = linear_recurrence(group_decay, group_drive)

    state = functional.pad(group_ends, (0, 0, 1, 0))[:, :, :-1]
    states = []
    for step in range(RADIX - 1):
        state = state * decays[step] + drives[step]
        states.append(state)
    return torch.cat([*states, group_ends], dim=3).reshape(batch, directions, length, channels)


def mamba_scan(u: Tensor, delta: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """The scan as one call of mamba-ssm's CUDA kernel, with a group for each direction."""
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

    u, delta, b, c = (sequence.transpose(2, 3).contiguous() for sequence in (u, delta, b, c))
    y: Tensor = selective_scan_fn(u.flatten(1, 2), delta.flatten(1, 2), a.flatten(0, 1), b, c)
    return y.reshape(u.shape).transpose(2, 3)


@cache
def cuda_scan() -> Scan:
    """mamba-ssm's kernel if a trial call agrees with the portable scan: it can import and still fail."""
    try:
        u = torch.linspace(0.1, 1, 4 * 16 * 8, device="cuda").reshape(1, 4, 16, 8)
        trial = (u, u, -u[0, :, 0, :, None], u[..., :1], u[..., 1:2])
        with torch.autocast("cuda", enabled=False):
            torch.testing.assert_close(mamba_scan(*trial), portable_scan(*trial), rtol=1e-3, atol=1e-4)
    except Exception as error:
        logging.getLogger(__name__).info("Using the portable scan; mamba-ssm is unavailable: %s", error)
        return portable_scan
    return mamba_scan
