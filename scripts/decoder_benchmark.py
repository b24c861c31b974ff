"""Times `compare` on a random 4-bit model with the sizes of Llama 3.2 1B, against a float64 pass of transformers.

Arguments: a folder for the files, and llama.cpp's prefix. The logits are llama.cpp's own.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import gguf
import numpy as np
import torch
import transformers

HOME = Path(__file__).parents[1]
sys.path.insert(0, str(HOME / "python/tests"))

from llama_cpp_engine import LlamaCpp  # noqa: E402

WIDTH, INNER, HEADS, KEY_HEADS, VOCABULARY, LAYERS, TOKENS = 2048, 8192, 32, 8, 128256, 16, 64
RMS_OF_CODES = 4.6


def random_blocks(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Q4_0, with scales of both signs, whose products keep the size of their input."""
    blocks = random.integers(0, 256, (rows, columns // 32, 18), np.uint8)
    scales = random.choice([-1, 1], (rows, columns // 32, 1)) / (RMS_OF_CODES * columns**0.5)
    blocks[..., :2] = scales.astype(np.float16).view(np.uint8)
    return blocks.reshape(rows, -1)


def write_model(path: Path, layers: int) -> None:
    random, writer = np.random.default_rng(0), gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(VOCABULARY)
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(INNER)
    writer.add_block_count(layers)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    keys = WIDTH // HEADS * KEY_HEADS
    of_layer = {"attn_q": (WIDTH, WIDTH), "attn_k": (keys, WIDTH), "attn_v": (keys, WIDTH)}
    of_layer |= {"attn_output": (WIDTH, WIDTH), "ffn_gate": (INNER, WIDTH), "ffn_up": (INNER, WIDTH)}
    of_layer |= {"ffn_down": (WIDTH, INNER)}
    shapes = {f"blk.{layer}.{name}": shape for layer in range(layers) for name, shape in of_layer.items()}
    for name, shape in {"token_embd": (VOCABULARY, WIDTH), **shapes}.items():
        writer.add_tensor(f"{name}.weight", random_blocks(random, *shape), raw_dtype=gguf.GGMLQuantizationType.Q4_0)
    for name in ("output", *(f"blk.{layer}.{block}" for layer in range(layers) for block in ("attn", "ffn"))):
        writer.add_tensor(f"{name}_norm.weight", np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def seconds_of_peer(tokens: np.ndarray) -> float:
    sizes = {"hidden_size": WIDTH, "intermediate_size": INNER, "num_hidden_layers": LAYERS, "vocab_size": VOCABULARY}
    config = transformers.LlamaConfig(
        **sizes, num_attention_heads=HEADS, num_key_value_heads=KEY_HEADS, tie_word_embeddings=True
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float64).eval()
    times = []
    for _ in range(3):
        start = time.perf_counter()
        with torch.no_grad():
            model(torch.as_tensor(tokens)[None])
        times.append(time.perf_counter() - start)
    return min(times)


def compare(folder: Path, engine: LlamaCpp, tokens: np.ndarray, layers: int) -> None:
    model = folder / f"layers-{layers}.gguf"
    write_model(model, layers)
    np.save(folder / "logits.npy", engine.logits(model, tokens))
    files = ["--model", model, "--input", f"tokens={folder}/tokens.npy", "--output", f"logits={folder}/logits.npy"]
    command = [HOME / "gemmguard", "compare", *files, "--mode", "fp32+a=ggml+cache=fp16"]
    start = time.perf_counter()
    subprocess.run(command, env={**os.environ, "JAVA_OPTS": "-Xmx4g"}, stderr=subprocess.DEVNULL, check=True)
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{layers} layers: {time.perf_counter() - start:.1f} s; the largest process so far took {largest:.0f} MB")


def main() -> None:
    folder, tokens = Path(sys.argv[1]), np.random.default_rng(1).integers(0, VOCABULARY, TOKENS)
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "tokens.npy", tokens)
    engine = LlamaCpp(sys.argv[2], folder)
    for layers in (LAYERS // 4, LAYERS):
        compare(folder, engine, tokens, layers)
    print(f"transformers in float64, {LAYERS} layers: {seconds_of_peer(tokens):.1f} s")


if __name__ == "__main__":
    main()
