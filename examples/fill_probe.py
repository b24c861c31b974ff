#!/usr/bin/env python3
"""Fills in the products of a probe that 'gemmguard probe export' wrote, with NumPy or PyTorch."""

import argparse
import json
import pathlib

import numpy as np


def numpy_conv(x, w, conv):
    (sy, sx), (py, px), (dy, dx) = conv["stride"], conv["padding"], conv["dilation"]
    padded = np.pad(x, [(0, 0), (0, 0), (py, py), (px, px)])
    span = ((w.shape[2] - 1) * dy + 1, (w.shape[3] - 1) * dx + 1)
    windows = np.lib.stride_tricks.sliding_window_view(padded, span, axis=(2, 3))[:, :, ::sy, ::sx, ::dy, ::dx]
    groups = zip(np.split(windows, conv["groups"], axis=1), np.split(w, conv["groups"]))
    return np.concatenate([np.tensordot(x, w, ([1, 4, 5], [1, 2, 3])) for x, w in groups], axis=3).transpose(0, 3, 1, 2)


def with_numpy(a, b, conv, _options):
    # The probe overflows and underflows on purpose.
    with np.errstate(all="ignore"):
        return numpy_conv(a, b, conv) if conv else a @ b


def with_torch(a, b, conv, options):
    import torch

    if options.precision:
        torch.set_float32_matmul_precision(options.precision)
    a, b = (torch.from_numpy(x).to(options.device) for x in (a, b))
    narrow = getattr(torch, options.autocast or "bfloat16")
    with torch.autocast(a.device.type, dtype=narrow, enabled=bool(options.autocast)):
        if conv:
            c = torch.nn.functional.conv2d(a, b, None, conv["stride"], conv["padding"], conv["dilation"], conv["groups"])
        else:
            c = a @ b
    return c.to(a.dtype).cpu().numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--library", choices=["numpy", "torch"], default="numpy")
    parser.add_argument("--device", default="cpu", help="for torch, such as cuda")
    parser.add_argument("--precision", choices=["highest", "high", "medium"], help="for torch; default: untouched")
    parser.add_argument("--autocast", choices=["bfloat16", "float16"], help="for torch")
    options = parser.parse_args()
    if options.library == "numpy" and (options.device != "cpu" or options.precision or options.autocast):
        parser.error("--device, --precision and --autocast need --library torch")
    if not (options.folder / "probe.json").exists():
        parser.error(f"{options.folder} has no probe.json; run 'gemmguard probe export' first")

    probe = json.loads((options.folder / "probe.json").read_text(encoding="utf-8-sig"))
    multiply = with_torch if options.library == "torch" else with_numpy
    conv = probe.get("conv")
    channels_last = conv and conv["layout"] == "nhwc"
    for name in probe["names"]:
        a, b = (np.load(options.folder / f"{name}.{operand}.npy") for operand in "ab")
        if channels_last:
            c = multiply(a.transpose(0, 3, 1, 2), b.transpose(0, 3, 1, 2), conv, options).transpose(0, 2, 3, 1)
        else:
            c = multiply(a, b, conv, options)
        np.save(options.folder / f"{name}.c.npy", c)
    print(f"Wrote {len(probe['names'])} products with {options.library} on {options.device}.")


if __name__ == "__main__":
    main()
